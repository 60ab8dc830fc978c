// What converted code imports. It loads no compiler, and evaluates no strings.
import { staging } from "@weft/core";
import { rememberNatives } from "./calls/natives.ts";
import { type FileInfo, Operations } from "./operations.ts";

export { staging };

/** The operations for one converted file. `fileSwitch` is what its prologues test. */
export function bind(info: FileInfo, fileSwitch: object): Operations {
  Object.setPrototypeOf(fileSwitch, staging);
  rememberNatives();
  return new Operations(info);
}
