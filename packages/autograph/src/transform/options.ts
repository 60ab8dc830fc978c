import { ArgumentError, setting } from "@weft/core/internal/environment";
import { type Feature, FEATURES } from "../features.ts";

export interface TransformOptions {
  /** What errors and source maps call the file. Its extension says whether it has types or JSX. */
  readonly filename?: string;
  /** How the output reaches the runtime: by `import` (the default), by `require`, or as a free variable. */
  readonly format?: "module" | "commonjs" | "script";
  /** The runtime's specifier, or for a script the name of that variable. */
  readonly runtime?: string;
  /** Whether ordinary code is guarded. By default it is where the file imports Weft or says "use graph". */
  readonly guards?: boolean;
  /** With one switched off, code that needs it on a symbolic value is refused. */
  readonly features?: Readonly<Partial<Record<Feature, boolean>>>;
  /** Import specifiers, with `*` for anything, whose functions are safe to call unconverted. */
  readonly allow?: readonly string[];
  /** 1 logs each converted function, and 2 the converted code too. The default is `WEFT_VERBOSITY`, or 0. */
  readonly verbosity?: number;
  /** The source map, as JSON, of a source that another compiler made. Errors then name the original's lines. */
  readonly inputMap?: string;
}

export interface Settings {
  readonly filename: string;
  readonly format: "module" | "commonjs" | "script";
  readonly runtime: string;
  readonly guards: boolean | undefined;
  readonly off: readonly Feature[];
  readonly verbosity: number;
  readonly inputMap: string | undefined;
  isAllowed(specifier: string): boolean;
}

export function settingsFrom(options: TransformOptions): Settings {
  const {
    filename = "input.ts",
    format = "module",
    runtime,
    guards,
    features = {},
    allow = [],
    ...rest
  } = options;
  const { verbosity = setting("WEFT_VERBOSITY") ?? 0, inputMap, ...unknown } = rest;
  requireAmong("option", Object.keys(unknown), [
    "filename",
    "format",
    "runtime",
    "guards",
    "features",
    "allow",
    "verbosity",
    "inputMap",
  ]);
  requireAmong("feature", Object.keys(features), FEATURES);
  requireAmong("format", [format], ["module", "commonjs", "script"]);
  requireAmong(
    options.verbosity === undefined ? "WEFT_VERBOSITY" : "verbosity",
    [String(verbosity)],
    ["0", "1", "2"],
  );
  if (
    !Array.isArray(allow as unknown) ||
    !allow.every((pattern) => typeof pattern === "string" && pattern !== "")
  ) {
    throw new ArgumentError("transform: allow must be an array of import specifiers.", {
      fix: 'Write allow: ["lodash-es", "@acme/*"].',
      site: null,
    });
  }
  const patterns = ["@weft/*", ...allow].map(
    (pattern) => new RegExp(`^${pattern.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}(?:/.*)?$`),
  );
  return {
    filename,
    format,
    runtime: runtime ?? (format === "script" ? "weftRuntime" : "@weft/autograph/runtime"),
    guards,
    off: FEATURES.filter((feature) => features[feature] === false),
    verbosity: Number(verbosity),
    inputMap,
    isAllowed: (specifier) => patterns.some((pattern) => pattern.test(specifier)),
  };
}

function requireAmong(what: string, given: readonly string[], known: readonly string[]): void {
  const unknown = given.find((name) => !known.includes(name));
  if (unknown === undefined) return;
  throw new ArgumentError(`transform: there is no ${what} "${unknown}".`, {
    fix: `Choose from: ${known.join(", ")}.`,
    site: null,
  });
}
