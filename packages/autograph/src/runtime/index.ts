// What converted code imports. It loads no compiler, and evaluates no strings.
import { rememberNatives } from "./calls/natives.ts";
import { type FileInfo, Operations } from "./operations.ts";

export { staging } from "@weft/core/internal";

/** The operations for one converted file. */
export function bind(info: FileInfo): Operations {
  rememberNatives();
  return new Operations(info);
}
