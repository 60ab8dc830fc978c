// What converted code imports, and no code that people write. It loads no compiler, and evaluates no strings.
import { refuseNewer, staging } from "@weft/core/internal";
import { CODE_VERSION } from "../version.ts";
import { rememberNatives } from "./calls/natives.ts";
import { type FileInfo, Operations } from "./operations.ts";

export { staging };

// For functions whose source is run elsewhere, or that an import cycle calls before any converted file has run.
staging.provide(new Operations({ version: CODE_VERSION, file: "<anonymous>", isShared: true }));

/** The operations for one converted file. */
export function bind(info: FileInfo): Operations {
  refuseNewer(`The converted code of ${info.file}`, info.version, CODE_VERSION);
  rememberNatives();
  return new Operations(info);
}
