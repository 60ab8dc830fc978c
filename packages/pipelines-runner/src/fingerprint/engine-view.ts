// JavaScript cannot reach a function's captured variables or an object's private fields, but a debugger can.
// This talks to the process's own inspector, synchronously and with no port open.
import { Session } from "node:inspector";
import { fileURLToPath } from "node:url";

export interface Scope {
  readonly variables: Readonly<Record<string, unknown>>;
}

export type FunctionView =
  | { readonly kind: "native" }
  | { readonly kind: "bound"; readonly parts: readonly unknown[] }
  | {
      readonly kind: "script";
      /** A path, or a name such as `node:fs`. Empty for code that was made at run time. */
      readonly file: string;
      readonly scriptId: string;
      /** Innermost first. The last is the module's. */
      readonly scopes: readonly Scope[];
    };

interface Remote {
  readonly objectId?: string;
  readonly value?: unknown;
  readonly unserializableValue?: string;
}

interface Properties {
  readonly internalProperties?: readonly { name: string; value: Remote }[];
  readonly privateProperties?: readonly { name: string; value?: Remote }[];
}

export class EngineView {
  readonly #session = new Session();
  readonly #files = new Map<string, string>();
  /** Values cross between this code and the inspector by being put here. */
  readonly #hatch: { value: unknown } = { value: undefined };
  readonly #hatchId: string | undefined;

  constructor() {
    this.#session.connect();
    this.#session.on("Debugger.scriptParsed", ({ params: { scriptId, url } }) => {
      this.#files.set(scriptId, url.startsWith("file:") ? fileURLToPath(url) : url);
    });
    this.#post("Debugger.enable", {});
    const key = "weft.inspector.hatch";
    Reflect.set(globalThis, key, this.#hatch);
    const expression = `this[${JSON.stringify(key)}]`;
    this.#hatchId = this.#post<{ result: Remote }>("Runtime.evaluate", { expression }).result.objectId;
    Reflect.deleteProperty(globalThis, key);
  }

  close(): void {
    this.#session.disconnect();
  }

  /** Every file whose code has been loaded. */
  loadedFiles(): Set<string> {
    return new Set(this.#files.values());
  }

  scriptSource(scriptId: string): string {
    return this.#post<{ scriptSource: string }>("Debugger.getScriptSource", { scriptId }).scriptSource;
  }

  viewFunction(fn: object): FunctionView {
    const internals = new Map(this.#properties(fn).internalProperties?.map((p) => [p.name, p.value]));
    if (internals.has("[[TargetFunction]]")) {
      const names = ["[[TargetFunction]]", "[[BoundThis]]", "[[BoundArgs]]"];
      return { kind: "bound", parts: names.map((name) => this.#fetch(internals.get(name))) };
    }
    const location = internals.get("[[FunctionLocation]]")?.value as { scriptId: string } | undefined;
    if (!location || fn === Function.prototype) return { kind: "native" };
    const list = this.#fetch(internals.get("[[Scopes]]")) ?? [];
    const scopes = Array.from(list as ArrayLike<{ description: string; object: Scope["variables"] }>)
      .filter(({ description }) => description !== "Global" && description !== "Script")
      .map(({ object }) => ({ variables: object }));
    return { kind: "script", file: this.#files.get(location.scriptId) ?? "", ...location, scopes };
  }

  privateFields(object: object): [name: string, value: unknown][] {
    const fields = this.#properties(object).privateProperties ?? [];
    return fields.map(({ name, value }) => [name, this.#fetch(value)]);
  }

  #properties(value: object): Properties {
    this.#hatch.value = value;
    const { result } = this.#post<{ result: Remote }>("Runtime.callFunctionOn", {
      objectId: this.#hatchId,
      functionDeclaration: "function () { return this.value; }",
    });
    return this.#post("Runtime.getProperties", {
      objectId: result.objectId,
      ownProperties: true,
      nonIndexedPropertiesOnly: true,
    });
  }

  #fetch(remote: Remote | undefined): unknown {
    if (!remote) return undefined;
    const { objectId, value, unserializableValue } = remote;
    this.#post("Runtime.callFunctionOn", {
      objectId: this.#hatchId,
      functionDeclaration: "function (value) { this.value = value; }",
      arguments: [{ objectId, value, unserializableValue }],
    });
    return this.#hatch.value;
  }

  #post<Reply>(method: string, parameters: object): Reply {
    let outcome: { error: Error | null; reply: unknown } | undefined;
    this.#session.post(method, parameters, (error, reply) => (outcome = { error, reply }));
    if (!outcome || outcome.error) throw outcome?.error ?? new Error(`${method} did not answer at once.`);
    return outcome.reply as Reply;
  }
}
