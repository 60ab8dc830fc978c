// Importing this registers the "reference" backend.
export { ReferenceBackend } from "./reference/backend.ts";
export { interpret, type InterpretOptions } from "./reference/interpreter.ts";
