// Which files the plugin trims. Nothing here loads a compiler.
import { packageOf } from "../../compile/project-options.ts";

/** The packages that are written to be trimmed: see "Trimming" in docs/architecture.md. */
const PACKAGES = "autograph|(?:backend-)?cpu|core|data|graph|kernel|nn|registry|sdk|tensor";
const BUILT_FILE = new RegExp(`^[^\\0]*/(?:${PACKAGES})/dist/.*\\.js$`);
const NAME = new RegExp(`^@weft/(?:${PACKAGES})$`);

export function isTrimmed(file: string): boolean {
  return BUILT_FILE.test(file.replaceAll("\\", "/")) && NAME.test(packageOf(file)?.manifest.name ?? "");
}
