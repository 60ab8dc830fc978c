// Runs one test in a realm of its own, and says why it failed, if it did.
"use no graph";
import { readFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import * as vm from "node:vm";
import type { Test } from "./suite.ts";

export interface Variant {
  /** Gives the code to run. What it throws counts as an error of the parse phase. */
  compile(test: Test): string;
  /** Prepares the realm, after the harness. */
  prepare?(realm: vm.Context): void;
  /** The code of modules that are not on disk, by path. */
  readonly modules?: Readonly<Record<string, string>>;
}

const TIMEOUT = { timeout: 20_000 };

/** No test uses a timer, so one that is not done after a few turns of the event loop never will be. */
const MAX_TURNS = 20;

const harnessScripts = new Map<string, vm.Script>();

export async function runTest(test: Test, variant: Variant): Promise<string | undefined> {
  const printed: string[] = [];
  const realm = createRealm((text) => printed.push(String(text)));
  let phase = "parse";
  try {
    const code = variant.compile(test);
    const modules = new Modules(realm);
    const program = test.isModule ? modules.add(test.path, code) : modules.script(test.path, code);
    if (test.negative?.phase === "parse") return `parsed, but a ${test.negative.type} was due`;
    phase = "harness";
    for (const file of test.harness) harnessScript(file).runInContext(realm);
    variant.prepare?.(realm);
    if (program instanceof vm.Script) {
      phase = "runtime";
      program.runInContext(realm, TIMEOUT);
    } else {
      phase = "resolution";
      for (const [path, text] of Object.entries(variant.modules ?? {})) modules.add(path, text);
      await modules.link(program);
      phase = "runtime";
      if (!(await settles(modules.evaluate(program)))) return "the module never finished";
    }
  } catch (error) {
    const expected = test.negative?.phase === phase && test.negative.type === nameOf(error);
    return expected ? undefined : `${phase}: ${describe(error)}`;
  }
  if (test.negative) return `ended, but a ${test.negative.type} was due`;
  if (!test.isAsync) return undefined;
  for (let turn = 0; turn < MAX_TURNS && printed.length === 0; turn++) await setImmediate();
  const failure = printed.find((line) => line.startsWith("Test262:AsyncTestFailure"));
  return failure ?? (printed.includes("Test262:AsyncTestComplete") ? undefined : "$DONE was never called");
}

function createRealm(print: (text: unknown) => void): vm.Context {
  // A contextified object intercepts globals, which is slow and not quite JavaScript.
  const realm = vm.createContext(vm.constants.DONT_CONTEXTIFY);
  const $262 = {
    global: realm,
    createRealm: (): unknown => createRealm(print)["$262"],
    evalScript: (code: string): unknown => vm.runInContext(code, realm),
    detachArrayBuffer: (buffer: ArrayBuffer): unknown => structuredClone(buffer, { transfer: [buffer] }),
  };
  for (const [name, value] of Object.entries({ print, $262 })) {
    Object.defineProperty(realm, name, { value, writable: true, configurable: true });
  }
  return realm;
}

function harnessScript(filename: string): vm.Script {
  const script = harnessScripts.get(filename) ?? new vm.Script(readFileSync(filename, "utf8"), { filename });
  harnessScripts.set(filename, script);
  return script;
}

/** The modules of one realm. Fixtures are loaded as they are. */
class Modules {
  readonly #realm: vm.Context;
  readonly #loaded = new Map<string, vm.Module>();
  readonly #linking = new Map<vm.Module, Promise<void>>();
  readonly #evaluating = new Map<vm.Module, Promise<void>>();

  constructor(realm: vm.Context) {
    this.#realm = realm;
  }

  script(filename: string, code: string): vm.Script {
    // Node keeps a script with this callback alive for ever.
    const importModuleDynamically = code.includes("import") ? this.#importer(filename) : undefined;
    return new vm.Script(code, { filename, importModuleDynamically });
  }

  add(identifier: string, code: string): vm.Module {
    const importModuleDynamically = this.#importer(identifier);
    const module = new vm.SourceTextModule(code, {
      identifier,
      context: this.#realm,
      importModuleDynamically,
    });
    this.#loaded.set(identifier, module);
    return module;
  }

  async link(module: vm.Module): Promise<void> {
    if (module.status === "unlinked" && !this.#linking.has(module)) {
      this.#linking.set(
        module,
        module.link((specifier, { identifier }) => this.#find(specifier, identifier)),
      );
    }
    await this.#linking.get(module);
  }

  /** Evaluating a module that is under way, or has failed, crashes the engine. */
  async evaluate(module: vm.Module): Promise<void> {
    if (module.status === "linked") this.#evaluating.set(module, module.evaluate(TIMEOUT));
    await this.#evaluating.get(module);
    if (module.status === "errored") throw module.error;
  }

  #find(specifier: string, importer: string): vm.Module {
    const path = resolve(dirname(importer), specifier);
    return this.#loaded.get(path) ?? this.add(path, readFileSync(path, "utf8"));
  }

  #importer(importer: string): (specifier: string) => Promise<vm.Module> {
    return async (specifier) => {
      await Promise.resolve();
      const module = this.#find(specifier, importer);
      await this.link(module);
      await this.evaluate(module);
      return module;
    };
  }
}

async function settles(promise: Promise<unknown>): Promise<boolean> {
  const giveUp = async (): Promise<boolean> => {
    for (let turn = 0; turn < MAX_TURNS; turn++) await setImmediate();
    return false;
  };
  return Promise.race([promise.then(() => true), giveUp()]);
}

function nameOf(error: unknown): unknown {
  return (error as { constructor?: { name?: unknown } } | null | undefined)?.constructor?.name;
}

function describe(error: unknown): string {
  try {
    return String(error).split("\n")[0];
  } catch {
    return "a value with no text was thrown";
  }
}
