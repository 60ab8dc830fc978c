// Importing this registers the "reference" backend.
export { ReferenceBackend } from "./reference/backend.ts";
export { interpret } from "./reference/interpreter.ts";
