// Importing this registers the "reference" backend.
export { ReferenceBackend } from "./reference/backend.ts";
export { interpret, type Kernel } from "./reference/interpreter.ts";
