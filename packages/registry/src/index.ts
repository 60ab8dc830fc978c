export type { Keywords } from "./binding.ts";
export {
  type ContainerOptions,
  type Factory,
  register,
  type RegisterDecorator,
  type RegisterOptions,
  registerTemporarily,
  type TemporaryEntries,
} from "./entries.ts";
export { knows, lookup, type LookupOptions, registeredNames } from "./lookup.ts";
export { type Call, parseCall, parseChain } from "./syntax/calls.ts";
export type { Literal } from "./syntax/literals.ts";
export { CallSyntaxError } from "./syntax/scanner.ts";
