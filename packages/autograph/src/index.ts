export * from "./builtins/index.ts";
export { assert, doNotConvert, type LoopOptions, loopOptions } from "./directives.ts";
export { convert, type ConvertOptions, toCode } from "./convert/index.ts";
