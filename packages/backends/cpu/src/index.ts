// Importing this registers the backend "cpu".
export { CpuBackend } from "./backend.ts";
