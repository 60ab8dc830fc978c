// Conversion at run time, for a function that no loader or bundler has seen, as in a REPL.
import {
  ArgumentError,
  describe,
  factsOf,
  isAllowed,
  Logger,
  messageOf,
  staging,
  StagingError,
  withStaging,
} from "@weft/core/internal";
import { isRecord, readOptions } from "../builtins/arguments.ts";
import { isObject } from "../runtime/dispatch.ts";
import * as runtime from "../runtime/index.ts";
import type { TransformOptions } from "../transform/index.ts";
import type { CompiledFunction, compileFunction, FunctionSource } from "./compile-function.ts";
import { WeakCache } from "./weak-cache.ts";

type Callable = (...args: never[]) => unknown;
type Convertible = Callable | (abstract new (...args: never[]) => unknown);

/** What `convert` and `toCode` take. */
export interface ConvertOptions extends Pick<TransformOptions, "features" | "verbosity"> {
  /** The function's outer variables, by name, and an arrow's `this`. It is read and written as the function runs. */
  readonly scope?: object;
}

interface Template extends CompiledFunction {
  make?: (bound: typeof runtime, scope: object) => Callable;
}

const templates = new WeakCache<Template>();
/** These keep a template alive: the function that it came from, and those made from it. */
const templateOf = new WeakMap<object, Template>();
/** What each result of `convert` runs. */
const targets = new WeakMap<object, Convertible>();

/**
 * A function that runs `fn`'s staged body. Native functions, generators, allowed functions and results of
 * `convert` and `doNotConvert` come back as they are.
 */
export function convert<Fn extends Convertible>(fn: Fn, options?: ConvertOptions): Fn {
  const { scope = {}, ...settings } = readArguments("convert", fn, options);
  const { kind } = factsOf(fn);
  const isBound = kind === "native" && fn.name.startsWith("bound ");
  const isGenerator = Object.prototype.toString.call(fn).endsWith("GeneratorFunction]");
  if (targets.has(fn) || isAllowed(fn) || isGenerator || (kind === "native" && !isBound)) return fn;

  const target = kind === "foreign" ? instantiate(fn, { scope, ...settings }) : (fn as Callable);
  const converted = /^class\b/.test(textOf(fn)) ? stagingClass(target) : stagingFunction(target);
  targets.set(converted, target);
  return converted as Fn;
}

/** The JavaScript of a converted function: its prologue and staged body, and then its ordinary one. */
export function toCode(fn: Convertible, options?: ConvertOptions): string {
  const settings = readArguments("toCode", fn, options);
  const target = targets.get(fn) ?? fn;
  const { kind } = factsOf(target);
  if (kind === "native") {
    throw new ArgumentError(`toCode: ${describe(fn)} is native or bound, and has no source.`, {
      fix: "Pass a function that is written in JavaScript, before it is bound.",
    });
  }
  return kind === "converted" ? textOf(target) : templateFor(target, settings).code;
}

function readArguments(name: string, fn: unknown, options: unknown): ConvertOptions {
  if (typeof fn !== "function") {
    throw new ArgumentError(`${name}: expected a function, but got ${describe(fn)}.`, {
      fix: "Pass the function itself, without calling it.",
    });
  }
  const read = readOptions(name, options, ["scope", "features", "verbosity"]);
  if (read.scope !== undefined && !isObject(read.scope)) {
    throw new ArgumentError(`${name}: the scope is ${describe(read.scope)}.`, {
      fix: "Write { scope: { a, b } }.",
    });
  }
  if (read.features !== undefined && !isRecord(read.features)) {
    throw new ArgumentError(`${name}: features is ${describe(read.features)}.`, {
      fix: "Write { features: { lists: false } }.",
    });
  }
  return read as ConvertOptions;
}

function textOf(fn: Convertible): string {
  return Function.prototype.toString.call(fn);
}

function templateFor(fn: Convertible, { scope = {}, features, verbosity }: ConvertOptions): Template {
  const text = textOf(fn);
  const words = new Set(text.match(/[\p{ID_Continue}$]+/gu));
  const source: FunctionSource = {
    text,
    filename: `${/^[\w$]+$/.test(fn.name) ? fn.name : "anonymous"}.js`,
    // Only a sloppy function has this property. An arrow or a method cannot be told, and is taken for strict.
    isStrict: !Object.hasOwn(fn, "caller"),
    names: [...words].filter((word) => word in scope && (Object.hasOwn(scope, word) || !(word in {}))),
    features,
    verbosity,
  };
  const template = templates.get(JSON.stringify(source), () => compile(fn, source));
  templateOf.set(fn, template);
  return template;
}

function compile(fn: Convertible, source: FunctionSource): Template {
  const modules = (globalThis as { process?: Partial<NodeJS.Process> }).process?.getBuiltinModule?.(
    "node:module",
  );
  const fix = "Put it in a file that goes through Weft's loader or bundler plugin.";
  if (!modules) throw new StagingError(`Only Node can convert ${describe(fn)} at run time.`, { fix });
  const load = modules.createRequire(import.meta.url);
  const compiler = load("#compile-function") as { compileFunction: typeof compileFunction };
  try {
    const compiled = compiler.compileFunction(source);
    new Logger().debug("source", describe(fn), () => compiled.code);
    return compiled;
  } catch (cause) {
    if (!(cause instanceof SyntaxError)) throw cause;
    throw new StagingError(`Apart from its file, ${describe(fn)} cannot be converted: ${messageOf(cause)}.`, {
      fix,
      cause,
    });
  }
}

function instantiate(fn: Convertible, options: ConvertOptions & { scope: object }): Callable {
  const template = templateFor(fn, options);
  const missing = template.free.filter((name) => !isGlobal(name));
  if (missing.length > 0) {
    const entries = missing.map((name) => (name === "this" ? "this: this" : name));
    throw new ArgumentError(
      `convert: ${describe(fn)} uses ${missing.join(", ")} from around it, which its text does not reach.`,
      {
        fix: `Write convert(fn, { scope: { ${entries.join(", ")} } }).`,
      },
    );
  }
  template.make ??= construct(...template.parameters, template.body) as NonNullable<Template["make"]>;
  const made = template.make(runtime, options.scope);
  templateOf.set(made, template);
  return Object.defineProperty(made, "name", { value: fn.name });
}

/** A REPL's `let` is global too, though no property of `globalThis`. */
function isGlobal(name: string): boolean {
  if (name in globalThis) return true;
  try {
    construct(name)();
    return name !== "this" && name !== "arguments";
  } catch {
    return false;
  }
}

function construct(...parts: string[]): Callable {
  return new Function(...parts) as Callable;
}

function stagingFunction(target: Callable): Callable {
  function converted(this: unknown, ...args: never[]): unknown {
    // Naming the switch here also shows `factsOf` that this function is converted.
    const before = staging.weftStaging;
    staging.weftStaging = true;
    try {
      const constructed: unknown = new.target;
      if (constructed === undefined) return Reflect.apply(target, this, args);
      return Reflect.construct(target, args, constructed === converted ? target : new.target);
    } finally {
      staging.weftStaging = before;
    }
  }
  if (target.prototype) converted.prototype = target.prototype as unknown;
  return Object.defineProperties(converted, {
    name: { value: target.name },
    length: { value: target.length },
  });
}

/** A proxy keeps the class's statics and prototype. Its methods are staged whenever staged code calls them. */
function stagingClass(target: Callable): Callable {
  const proxy: Callable = new Proxy(target, {
    construct: (_, args, newTarget) =>
      withStaging(
        true,
        () => Reflect.construct(target, args, newTarget === proxy ? target : newTarget) as object,
      ),
  });
  return proxy;
}
