import type { DependencyContainer } from "tsyringe";
import { ArgumentError, BackendError, messageOf, RegistryError } from "../errors.ts";
import { Logger } from "../logger.ts";
import { setting } from "../settings.ts";
import { isNamed } from "../trimming.ts";
import type { Backend, Capabilities, StartedBackend } from "./backend.ts";
import { backendsElsewhere, describeElsewhere, noteBackend, type Sighting } from "./copies.ts";
import { checkCapabilities, checkContract, checkMembers } from "./inspection.ts";

/** A registered backend, which may not have been made yet. */
export interface BackendEntry {
  readonly name: string;
  /** With no backend asked for, the highest that starts without waiting is used. */
  readonly priority: number;
  /** The version of the contract that it was written for. Left out, it is taken for 1. */
  readonly contract?: number;
  /** Makes the backend, at its first use. It may import a module. */
  readonly create: (container: DependencyContainer) => Backend | Promise<Backend>;
}

/** Whether a backend starts, and what it can do if so. */
export interface BackendStatus {
  readonly name: string;
  readonly priority: number;
  /** Why it cannot start, if it cannot. */
  readonly problem?: string;
  /** What it can do, if it starts. */
  readonly capabilities?: Capabilities;
}

type Attempt = StartedBackend | Promise<StartedBackend> | BackendError;

/** The known backends and the current one. None is made or started before it is needed. */
export class Backends {
  readonly #entries = new Map<string, BackendEntry>();
  readonly #attempts = new Map<string, Attempt>();
  readonly #container: DependencyContainer;
  readonly #parent: Backends | undefined;
  #current: StartedBackend | undefined;
  #uses = 0;

  /** It knows its parent's backends too, but starts its own instances of them. */
  constructor(container: DependencyContainer, parent?: Backends) {
    this.#container = container;
    this.#parent = parent;
  }

  register(entry: BackendEntry, { replace = false }: { replace?: boolean } = {}): void {
    if (!replace && this.#known().has(entry.name)) {
      throw new RegistryError(`There is a backend named "${entry.name}" already.`, {
        fix: "Choose another name, or pass { replace: true }.",
      });
    }
    this.#entries.set(entry.name, entry);
    if (!this.#parent) noteBackend(entry.name, entry.priority);
    this.#attempts.delete(entry.name);
    if (this.#current?.name === entry.name) this.#current = undefined;
  }

  /** The backend chosen by `use`, or by `WEFT_BACKEND`, or else the best that starts. */
  get current(): StartedBackend {
    return (this.#current ??= this.#choose());
  }

  /** Starts a backend and makes it the current one. One that starts at once is current when this returns. */
  async use(name: string): Promise<StartedBackend> {
    const attempt = this.#start(name);
    if (attempt instanceof BackendError) throw attempt;
    const turn = ++this.#uses;
    const started = attempt instanceof Promise ? await attempt : attempt;
    // A slow start must not undo a choice that was made while it was under way.
    if (turn === this.#uses) this.#current = started;
    return started;
  }

  /** Tries to start every backend, and lists them by priority. */
  async statuses(): Promise<BackendStatus[]> {
    const statuses: BackendStatus[] = [];
    for (const { name, priority } of this.#byPriority()) {
      const outcome = await Promise.resolve(this.#start(name)).catch((error: unknown) => error);
      statuses.push({
        name,
        priority,
        ...(outcome instanceof BackendError
          ? { problem: messageOf(outcome.cause) }
          : { capabilities: (outcome as StartedBackend).capabilities }),
      });
    }
    for (const stray of this.#strays()) {
      statuses.push({ name: stray.name, priority: stray.priority, problem: describeElsewhere(stray) });
    }
    return statuses;
  }

  /** The backends that only another copy of this package knows. */
  #strays(): Sighting[] {
    const known = this.#known();
    return [...backendsElsewhere().values()].filter(({ name }) => !known.has(name));
  }

  #known(): Map<string, BackendEntry> {
    return new Map([...(this.#parent ? this.#parent.#known() : []), ...this.#entries]);
  }

  #byPriority(): BackendEntry[] {
    return [...this.#known().values()].sort((a, b) => b.priority - a.priority);
  }

  #choose(): StartedBackend {
    const asked = setting("WEFT_BACKEND");
    if (asked !== undefined) {
      const attempt = this.#start(asked);
      if (attempt instanceof BackendError) throw attempt;
      if (!(attempt instanceof Promise)) return attempt;
      throw new BackendError(`WEFT_BACKEND asks for "${asked}", which takes a while to start.`, {
        fix: `Call \`await useBackend("${asked}")\` before the first tensor.`,
      });
    }
    const problems: string[] = [];
    const candidates = [...this.#byPriority(), ...this.#strays()];
    for (const { name } of candidates.sort((a, b) => b.priority - a.priority)) {
      const attempt = this.#start(name);
      // A bad setting is a mistake to correct, and no reason to settle for a slower backend.
      if (attempt instanceof BackendError && attempt.cause instanceof ArgumentError) throw attempt.cause;
      if (attempt instanceof BackendError) problems.push(attempt.message);
      else if (!(attempt instanceof Promise)) {
        const reasons = problems.join("\n");
        if (reasons)
          this.#container
            .resolve(Logger)
            .warnOnce("fallback", `${reasons}\nFalling back to the ${name} backend.`);
        return attempt;
      }
    }
    throw new BackendError(["No backend is ready.", ...problems].join("\n"), {
      fix: 'Import "@weft/sdk" or a backend\'s package; for an asynchronous one, call `await useBackend(name)`.',
    });
  }

  #start(name: string): Attempt {
    const entry = this.#known().get(name);
    const stray = entry ? undefined : backendsElsewhere().get(name);
    if (stray)
      return new BackendError(`The ${name} backend cannot start: ${describeElsewhere(stray)}`, {
        site: null,
      });
    if (!entry) {
      const names = this.#byPriority().map((known) => known.name);
      return new BackendError(`There is no backend named "${name}".`, {
        fix: `Import the package that provides it${names.length > 0 ? `, or choose from: ${names.join(", ")}` : ""}.`,
      });
    }
    const attempt = this.#attempts.get(name) ?? this.#launch(entry);
    this.#attempts.set(name, attempt);
    return attempt;
  }

  #launch({ name, contract = 1, create }: BackendEntry): Attempt {
    const refusal = (cause: unknown): BackendError =>
      new BackendError(`The ${name} backend cannot start: ${messageOf(cause)}`, { site: null, cause });
    const start = (made: Backend): StartedBackend | Promise<StartedBackend> => {
      if (isNamed("import:backend import:Backends")) checkMembers(made);
      const named = Object.defineProperty(made, "name", {
        value: name,
        configurable: true,
      }) as StartedBackend;
      const starting = named.start();
      const checked = (): StartedBackend => {
        if (isNamed("import:backend import:Backends")) checkCapabilities(named.capabilities);
        return named;
      };
      return starting ? Promise.resolve(starting).then(checked) : checked();
    };
    try {
      // A page that registers no backend has only cpu, which needs no inspection.
      if (isNamed("import:backend import:Backends")) checkContract(contract);
      const made = create(this.#container);
      const started = made instanceof Promise ? made.then(start) : start(made);
      if (!(started instanceof Promise)) return started;
      const pending = started.catch((cause: unknown) => Promise.reject(refusal(cause)));
      const settle = (outcome: Attempt): void => {
        if (this.#attempts.get(name) === pending) this.#attempts.set(name, outcome);
      };
      pending.then(settle, settle);
      return pending;
    } catch (cause) {
      return refusal(cause);
    }
  }
}
