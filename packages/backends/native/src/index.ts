// Importing this registers the backend "native".
export { NativeBackend } from "./backend.ts";
