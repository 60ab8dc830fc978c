// Hashes everything that a function can reach: its text, the values that it captures, the functions among those,
// and so on. So editing one component leaves its neighbours' cache entries alone. Anything whose state cannot be
// seen stops the walk, because a guess could return a stale result.
import { isLibraryFile } from "@weft/core/internal/environment";
import { createHash } from "node:crypto";
import { createRequire } from "node:module";
import { inspect, types } from "node:util";
import type { EngineView, FunctionView } from "./engine-view.ts";
import { importedNames, readFunction, type TextFacts } from "./function-text.ts";
import type { ImportGraph } from "./import-graph.ts";
import { shellVariablesIn, wordsIn } from "./variables.ts";

export type Fingerprint =
  | {
      readonly digest: string;
      /** The names that its code may look up in `process.env`. */
      readonly variables: readonly string[];
    }
  | { readonly unhashable: string };

const MAX_VALUES = 5_000_000;
const MAX_DEPTH = 500;

/** The converter writes source positions into a function's text, and they move when a line is added above it. */
const POSITION = /"(\d+:\d+)"/g;

/** The built-in classes whose whole state `#contents` reads. */
const TRANSPARENT =
  /^(?:Object|Function|Array|Map|Set|Date|RegExp|\w*Error|\w+Array|(?:Shared)?ArrayBuffer|DataView|Number|String|Boolean|BigInt|(?:Async)?(?:Generator)?Function)$/;

/** How a package that is compiled for older engines sets up private fields: in WeakMaps of its own. */
const WEAK_FIELDS = /(?:\.set|__privateAdd|_classPrivateFieldInitSpec)\(this,/;

class Unhashable extends Error {}

type Script = Extract<FunctionView, { kind: "script" }>;

/** What the walks of one module share. */
export class Surroundings {
  readonly engine: EngineView;
  readonly graph: ImportGraph;
  /** The globals that were there before the user's code ran, and what CommonJS packages export. */
  readonly fixed = new Set<unknown>();
  readonly standardGlobals: ReadonlySet<string>;
  readonly view = memoised((fn: object) => this.engine.viewFunction(fn));
  readonly facts = memoised(readFunction);
  readonly imports = memoised((scriptId: string) => importedNames(this.engine.scriptSource(scriptId)));
  readonly words = memoised((file: string) => {
    return new Set(this.graph.modules.get(file)?.text.match(/\d+:\d+|[\p{ID_Continue}$]+/gu));
  });

  constructor(engine: EngineView, graph: ImportGraph, standardGlobals: ReadonlySet<string>) {
    this.engine = engine;
    this.graph = graph;
    this.standardGlobals = standardGlobals;
    for (const known of [globalThis, process, process.env, console, Math, JSON]) this.fixed.add(known);
    for (const [file, module] of Object.entries(createRequire(import.meta.url).cache)) {
      if (!isLibraryFile(file) || Object(module?.exports) !== module?.exports) continue;
      this.fixed.add(module?.exports);
      for (const { value } of Object.values(Object.getOwnPropertyDescriptors(module?.exports))) {
        if (typeof value === "function") this.fixed.add(value);
      }
    }
  }
}

/** `roots` are named as a warning should call them. */
export function fingerprint(roots: Readonly<Record<string, unknown>>, around: Surroundings): Fingerprint {
  const walk = new Walk(around);
  try {
    for (const [name, root] of Object.entries(roots)) walk.value(root, name);
  } catch (error) {
    if (error instanceof Unhashable) return { unhashable: error.message };
    throw error;
  }
  return walk.finish();
}

class Walk {
  readonly #around: Surroundings;
  readonly #hash = createHash("sha256");
  readonly #seen = new Map<unknown, number>();
  readonly #words = new Set<string>();
  /** The variables that count even if the code never names `process.env`. */
  readonly #variables = new Set<string>();
  #readsEnvironment = false;
  #count = 0;
  #depth = 0;

  constructor(around: Surroundings) {
    this.#around = around;
  }

  finish(): Fingerprint {
    const variables = [...new Set([...this.#variables, ...(this.#readsEnvironment ? this.#words : [])])];
    return { digest: this.#hash.digest("hex"), variables };
  }

  /** `name` is the last of the user's variables on the way here. */
  value(value: unknown, name: string): void {
    if (++this.#count > MAX_VALUES || this.#depth > MAX_DEPTH) throw new Unhashable(`${name} is too large`);
    if (typeof value === "string") {
      if (/^\w{1,80}$/.test(value)) this.#words.add(value);
      for (const variable of shellVariablesIn(value)) this.#variables.add(variable);
    }
    if (value === process.env) this.#readsEnvironment = true;
    if ((typeof value !== "object" && typeof value !== "function") || value === null) {
      return this.#add(typeof value, Object.is(value, -0) ? "-0" : String(value));
    }
    const earlier = this.#seen.get(value);
    if (earlier !== undefined) return this.#add("again", String(earlier));
    this.#seen.set(value, this.#seen.size);
    if (types.isProxy(value)) throw new Unhashable(`${name} holds a Proxy`);
    if (this.#around.fixed.has(value))
      return this.#add("library", typeof value === "function" ? value.name : "");
    this.#depth++;
    if (typeof value === "function") this.#function(value, name);
    else this.#object(value, name);
    this.#add("end", "");
    this.#depth--;
  }

  #add(tag: string, text: string): void {
    this.#hash.update(`${tag} ${text.length} ${text}`, "utf16le");
  }

  #function(fn: object, name: string): void {
    const view = this.#around.view(fn);
    const text = Function.prototype.toString.call(fn);
    if (view.kind === "bound") return this.value(view.parts, name);
    if (view.kind === "native" || view.file.startsWith("node:")) return this.#builtIn(fn, view, name);
    const facts = this.#around.facts(text);
    if (facts.hidden) throw new Unhashable(`${name} ${facts.hidden}`);
    if (isLibraryFile(view.file)) {
      // Its package's version stands for its module, but what it was made from, as in `jit(f)`, is the user's.
      this.#add("library function", text);
      const scopes = view.scopes.slice(0, -1);
      for (const free of facts.freeNames) {
        const scope = scopes.find(({ variables }) => Object.hasOwn(variables, free));
        if (scope) this.value(scope.variables[free], name);
      }
      return;
    }
    this.#userFunction(text, view, facts, name);
    this.#properties(fn, name);
    if (/^class\b/.test(text))
      this.value([Object.getPrototypeOf(fn), this.#around.engine.privateFields(fn)], name);
  }

  #builtIn(fn: object, view: FunctionView, name: string): void {
    this.#add("built in", `${String(Reflect.get(fn, "name"))} ${view.kind === "script" ? view.file : ""}`);
    // `promisify(f)` and its like keep the user's function in a scope of their own.
    const scopes = view.kind === "script" ? view.scopes.slice(0, -1) : [];
    for (const held of scopes.flatMap(({ variables }) => Object.values(variables))) {
      if (typeof held === "function") this.value(held, name);
    }
  }

  #userFunction(text: string, view: Script, facts: TextFacts, name: string): void {
    const { graph, standardGlobals } = this.#around;
    const module = graph.modules.get(view.file);
    if (!module && view.file !== "")
      throw new Unhashable(`${name} comes from ${view.file}, by a computed path`);
    const written = this.#around.words(view.file);
    const isGenerated = (word: string): boolean => module !== undefined && !written.has(word);
    this.#add(
      "function",
      text.replace(POSITION, (all, position: string) => (isGenerated(position) ? "" : all)),
    );
    this.#add("imports", graph.importsOf(view.file));
    if (facts.usesOwnLocation) this.#add("file", view.file);

    const words = wordsIn(text);
    // What a file that is not loaded yet will read can be told only from its text.
    const lazy = /\b(?:import|require)\s*\(/.test(text) ? graph.textsOfImports(view.file) : [];
    const named = [text, ...lazy].flatMap(shellVariablesIn);
    for (const variable of [...named, ...lazy.filter((each) => /\benv\b/.test(each)).flatMap(wordsIn)])
      this.#variables.add(variable);
    for (const word of words) this.#words.add(word);
    if (words.includes("env")) this.#readsEnvironment = true;
    const globals = facts.freeNames.some((free) => /^global(?:This)?$/.test(free)) ? words : [];

    for (const free of new Set([...facts.freeNames, ...globals])) {
      const scope = view.scopes.find(({ variables }) => Object.hasOwn(variables, free));
      const from = scope === view.scopes.at(-1) ? this.#around.imports(view.scriptId).get(free) : undefined;
      if (!scope) {
        if (!standardGlobals.has(free) && !isGenerated(free) && free in globalThis)
          this.value(Reflect.get(globalThis, free), `\`${free}\``);
      } else if (isGenerated(free)) {
        if (from === undefined) this.#generated(scope.variables[free], name);
      } else if (from !== undefined && module?.libraries.includes(from.specifier)) {
        this.#add("import", `${from.clause} from ${from.specifier}`);
        if (scope.variables[free] === process.env) this.#readsEnvironment = true;
      } else if (free === "require") {
        if (!module?.hasRequire) throw new Unhashable(`${name} calls a \`require\` that cannot be followed`);
      } else this.value(scope.variables[free], `\`${free}\``);
    }
  }

  /** A variable of the converter's. It counts only where it leads to the user's code, as a variable's getter does. */
  #generated(value: unknown, name: string): void {
    if (Object(value) !== value) return;
    const holder = value as object;
    const fields = [
      ...Object.values(holder),
      ...this.#around.engine.privateFields(holder).map(([, held]) => held),
    ];
    for (const held of typeof value === "function" ? [value] : fields) {
      const view = typeof held === "function" ? this.#around.view(held) : undefined;
      if (view?.kind === "script" && this.#around.graph.modules.has(view.file)) this.value(held, name);
    }
  }

  #object(object: object, name: string): void {
    if (isSchema(object)) return this.value([object._zod.def, object._zod.check], name);
    if (isTensor(object)) return this.value([object.dtype, [...object.shape], object.dataSync()], name);
    if (object instanceof URL || object instanceof URLSearchParams) return this.#add("url", String(object));
    // What a weak collection holds comes and goes, but one that is empty yet is just a memo.
    const isWeak = types.isWeakMap(object) || types.isWeakSet(object);
    if (isWeak && /\{\s*\}$/.test(inspect(object, { showHidden: true, depth: 0 })))
      return this.#add("weak", "");
    const prototype = Object.getPrototypeOf(object) as object | null;
    const isPlain = prototype === null || prototype === Object.prototype || prototype === Array.prototype;
    if (!isPlain) this.#prototype(prototype, name);
    if (this.#contents(object, name)) return;
    if (!isPlain) this.value(this.#around.engine.privateFields(object), name);
    this.#properties(object, name);
  }

  #prototype(prototype: object, name: string): void {
    const maker: unknown = Object.getOwnPropertyDescriptor(prototype, "constructor")?.value;
    const view = typeof maker === "function" ? this.#around.view(maker) : undefined;
    const tag: unknown = Object.getOwnPropertyDescriptor(prototype, Symbol.toStringTag)?.value;
    const kind = typeof maker === "function" ? maker.name : String(tag);
    if (view ? view.kind === "native" && !TRANSPARENT.test(kind) : /Iterator|Generator/.test(kind)) {
      throw opaque(name, kind);
    }
    if (!view || (view.kind === "script" && !isLibraryFile(view.file) && !view.file.startsWith("node:"))) {
      return this.value(prototype, name);
    }
    if (WEAK_FIELDS.test(Function.prototype.toString.call(maker))) throw opaque(name, kind);
    this.#add("class", kind);
    const parent = Object.getPrototypeOf(prototype) as object | null;
    if (parent) this.#prototype(parent, name);
  }

  /** Hashes what built-in objects keep outside their properties, and says whether that is all there is. */
  #contents(object: object, name: string): boolean {
    if (ArrayBuffer.isView(object) || types.isAnyArrayBuffer(object)) {
      const bytes = ArrayBuffer.isView(object)
        ? new Uint8Array(object.buffer, object.byteOffset, object.byteLength)
        : new Uint8Array(object);
      this.#add("bytes", String(bytes.length));
      this.#hash.update(bytes);
      return true;
    }
    if (types.isExternal(object)) throw new Unhashable(`${name} holds a native handle`);
    if (types.isMap(object) || types.isSet(object)) this.value([...object], name);
    else if (types.isDate(object) || types.isBoxedPrimitive(object)) this.value(object.valueOf(), name);
    else if (types.isRegExp(object)) this.#add("pattern", String(object));
    else if (Array.isArray(object)) this.#add("array", "");
    return false;
  }

  #properties(object: object, name: string): void {
    for (const key of Reflect.ownKeys(object)) {
      // As in `z.object({ RATE }).parse(process.env)`.
      if (typeof key === "string" && /^[A-Z]\w*$/.test(key)) this.#words.add(key);
      // A stack names files and lines, which say nothing about what the error is.
      if (key === "stack" && types.isNativeError(object)) continue;
      const { value, get, set } = Object.getOwnPropertyDescriptor(object, key) ?? {};
      this.#add("key", String(key));
      this.value(get || set ? [get, set] : value, name);
    }
  }
}

function opaque(name: string, kind: string): Unhashable {
  return new Unhashable(`${name} holds a ${kind}, whose state cannot be read`);
}

/** A zod schema is dozens of methods around its definition. */
function isSchema(value: object): value is { _zod: { def: unknown; check: unknown } } {
  return Object.hasOwn(value, "_zod");
}

/** A tensor's numbers may be in a backend's memory. */
function isTensor(value: object): value is { dtype: unknown; shape: number[]; dataSync(): unknown } {
  return "dataSync" in value && "dtype" in value && "shape" in value && !Object.hasOwn(value, "constructor");
}

function memoised<Key, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new Map<Key, Value>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as Value;
  };
}
