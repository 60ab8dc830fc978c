// Which of a module's exports is meant: the one that is named, or its only pipeline, or its default.
import { ArgumentError } from "@weft/core/internal/environment";
import { isPipelineDefinition, own } from "@weft/core/internal/pipeline";
import type { ModuleAddress } from "./protocol.ts";

/** `path` is the keys that lead from the exports to the value. */
export function findExport<Value>(
  exports: Record<string, unknown>,
  { file, export: wanted }: ModuleAddress,
  fits: (value: unknown) => value is Value,
): { value: Value; path: string[] } {
  // A CommonJS module's exports are inside its default.
  const inner: Record<string, unknown> = typeof exports.default === "object" ? { ...exports.default } : {};
  const all = { ...exports, ...inner };
  const names = Object.keys(all).filter((name) => isPipelineDefinition(all[name]));
  const name = wanted ?? (names.length === 1 ? names[0] : "default");
  const value = own(all, name);
  if (fits(value)) return { value, path: Object.hasOwn(inner, name) ? ["default", name] : [name] };
  const which = wanted !== undefined ? ` named "${wanted}"` : names.length > 0 ? " as its default" : "";
  throw new ArgumentError(`${file} exports no pipeline${which}.`, {
    fix:
      names.length > 0
        ? `Name one of ${names.join(", ")}, as in ${file}#${names[0]}.`
        : "Write `export default pipeline(…)` in it.",
    site: null,
  });
}
