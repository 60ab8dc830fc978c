import {
  checkChoice,
  checkFlag,
  checkInteger,
  checkOptions,
  setting,
  wrongValue,
} from "@weft/core/internal/environment";
import { type Feature, FEATURES } from "../features.ts";
import { ENGINE, type Engine } from "./engine.ts";

/** What `transform` takes. */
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

export type InternalOptions = TransformOptions & { readonly [ENGINE]?: Engine };

export interface Settings {
  readonly engine: Engine;
  readonly filename: string;
  readonly format: "module" | "commonjs" | "script";
  readonly runtime: string;
  readonly guards: boolean | undefined;
  readonly off: readonly Feature[];
  readonly verbosity: number;
  readonly inputMap: string | undefined;
  isAllowed(specifier: string): boolean;
}

const OPTIONS = ["filename", "format", "runtime", "guards", "features", "allow", "verbosity", "inputMap"];

export function settingsFrom(options: InternalOptions): Settings {
  checkOptions("transform", options, OPTIONS);
  const {
    filename = "input.ts",
    format = "module",
    runtime,
    guards,
    features = {},
    allow = [],
    inputMap,
  } = options;
  for (const [name, text] of Object.entries({ filename, runtime, inputMap })) {
    if (text !== undefined && typeof text !== "string") throw wrongValue("transform", name, text, "a string");
  }
  checkChoice("transform", "format", format, ["module", "commonjs", "script"]);
  if (guards !== undefined) checkFlag("transform", "guards", guards);
  for (const [name, isOn] of Object.entries(checkOptions("transform's features", features, FEATURES))) {
    if (isOn !== undefined) checkFlag("transform", `features.${name}`, isOn);
  }
  if (
    !Array.isArray(allow as unknown) ||
    !allow.every((pattern) => typeof pattern === "string" && pattern !== "")
  )
    throw wrongValue(
      "transform",
      "allow",
      allow,
      'an array of import specifiers, such as ["lodash-es", "@acme/*"]',
    );
  const verbosity =
    options.verbosity === undefined
      ? Number(checkChoice("transform", "WEFT_VERBOSITY", setting("WEFT_VERBOSITY") ?? "0", ["0", "1", "2"]))
      : checkInteger("transform", "verbosity", options.verbosity, 0, 2);
  const patterns = ["@weft/*", ...allow].map(
    (pattern) => new RegExp(`^${pattern.replace(/[^\w*]/g, "\\$&").replaceAll("*", ".*")}(?:/.*)?$`),
  );
  return {
    filename,
    format,
    runtime: runtime ?? (format === "script" ? "weftRuntime" : "@weft/autograph/runtime"),
    guards,
    off: FEATURES.filter((feature) => features[feature] === false),
    verbosity,
    inputMap,
    engine: options[ENGINE] ?? {},
    isAllowed: (specifier) => patterns.some((pattern) => pattern.test(specifier)),
  };
}
