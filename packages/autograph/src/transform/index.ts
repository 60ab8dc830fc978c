// The converter. It runs on one file at a time, when that is loaded or bundled. All its passes are listed here.
import { generate } from "@babel/generator";
import type * as t from "@babel/types";
import { ArgumentError, Logger } from "@weft/core/internal/environment";
import type { Staged, Unit } from "./context.ts";
import { Emitter } from "./emit.ts";
import { findPlainValues } from "./flow/find-plain-values.ts";
import { addPrologues } from "./host/add-prologues.ts";
import { shortenAsides } from "./host/asides.ts";
import { callTwins } from "./host/call-twins.ts";
import { findPrimitives } from "./host/find-primitives.ts";
import { guardHostCode } from "./host/guard-host-code.ts";
import { importRuntime } from "./host/import-runtime.ts";
import { seedNumberFields } from "./host/seed-number-fields.ts";
import { splitByOperands } from "./host/split-by-operands.ts";
import { settingsFrom, type TransformOptions } from "./options.ts";
import { importsWeft, parseFile, stripTypes } from "./parse.ts";
import { remapPlaces } from "./remap-places.ts";
import { resolveNames } from "./resolve-names.ts";
import { declareHandles } from "./staged/declare-handles.ts";
import { isolateInitializers } from "./staged/isolate-initializers.ts";
import { lowerBindings } from "./staged/lower-bindings.ts";
import { lowerOptionalChains } from "./staged/lower-optional-chains.ts";
import { stageExpressions } from "./staged/stage-expressions.ts";
import { stagePatterns } from "./staged/stage-patterns.ts";
import { stageStatements } from "./staged/stage-statements.ts";
import { hasDirective } from "./tree.ts";

export type { Feature } from "../features.ts";
export type { TransformOptions };

/** What makes a staged body out of a copy of a function. The first three only simplify the JavaScript. */
const STAGED_PASSES: readonly ((body: Staged) => void)[] = [
  isolateInitializers,
  lowerBindings,
  lowerOptionalChains,
  declareHandles,
  stageStatements,
  stagePatterns,
  stageExpressions,
];

/** What happens to a file once its types are gone. */
const FILE_PASSES: readonly ((unit: Unit) => void)[] = [
  resolveNames,
  findPlainValues,
  seedNumberFields,
  (unit) => addPrologues(unit, (body) => STAGED_PASSES.forEach((pass) => pass(body))),
  splitByOperands,
  findPrimitives,
  callTwins,
  guardHostCode,
  shortenAsides,
  importRuntime,
];

/** A converted file, and the source map that leads back from it. */
export interface TransformResult {
  /** JavaScript with no types. Decorators, `using` and JSX are as they were. */
  readonly code: string;
  /** A source map of version 3. */
  readonly map: {
    version: number;
    file: string;
    sources: string[];
    sourcesContent?: string[];
    names: string[];
    mappings: string;
  };
}

/** Converts a file: each function gets a staged body beside its ordinary one. */
export function transform(source: string, options: TransformOptions = {}): TransformResult {
  if (typeof source !== "string") {
    throw new ArgumentError("transform: the source must be a string.", {
      fix: "Read the file as UTF-8.",
      site: null,
    });
  }
  const settings = settingsFrom(options);
  const parsed: t.File = parseFile(source, settings);
  if (settings.inputMap !== undefined) remapPlaces(parsed, settings.inputMap);
  const unit: Unit = {
    isGuarded: settings.guards ?? (importsWeft(parsed) || hasDirective(parsed.program, "use graph")),
    file: stripTypes(parsed, source, settings),
    source,
    settings,
    emit: new Emitter(source, settings.engine),
    allowedImports: [],
    converted: [],
  };
  if (!hasDirective(unit.file.program, "use no graph")) FILE_PASSES.forEach((pass) => pass(unit));
  const { filename, verbosity } = settings;
  const { code, map } = generate(unit.file, { sourceMaps: true, sourceFileName: filename }, source);
  const log = new Logger();
  if (verbosity >= 1) unit.converted.forEach((name) => log.write(`weft: converted ${name}`));
  if (verbosity >= 2) log.write(`--- source: ${filename} ---\n${code}`);
  return { code, map: map as TransformResult["map"] };
}
