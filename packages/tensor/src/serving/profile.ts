// Time per kernel, by source line. Compiled functions are compiled once more, with a clock around each kernel.
import {
  ArgumentError,
  BackendError,
  describe,
  type DeviceBuffer,
  type Executable,
  type Graph,
  type PureOperation,
  type Site,
  type StartedBackend,
  userSite,
} from "@weft/core/internal";
import { type Watcher, watchers } from "./watcher.ts";

/** One kernel in a profile, with the lines of source that it came from. */
export interface ProfileEntry {
  /** The kernel's name, or an eager primitive's after `eager`. */
  readonly name: string;
  /** The line of the costliest op in it. */
  readonly site: Site | undefined;
  /** Every line that has an op in it. */
  readonly sites: readonly Site[];
  readonly calls: number;
  readonly milliseconds: number;
}

/** The time that `profile` measured. Its `toString` gives a table. */
export interface Profile {
  /** The slowest first. */
  readonly kernels: readonly ProfileEntry[];
  /** The time of all kernels. Tracing, compiling and JavaScript are not in it. */
  readonly milliseconds: number;
  /** A table of the lines, the slowest first, each with its kernels. */
  toString(): string;
}

/** Runs `work`, which may be asynchronous, and times each kernel that runs meanwhile. */
export async function profile(work: () => unknown): Promise<Profile> {
  if (typeof work !== "function") {
    throw new ArgumentError(`profile: expected a function, but got ${describe(work)}.`, {
      fix: "Write `await profile(() => step(x))`.",
    });
  }
  if (watchers.profiler) {
    throw new ArgumentError("profile: another profile is being taken.", { fix: "Await that one first." });
  }
  const profiler = (watchers.profiler = new Profiler());
  try {
    await work();
    const kernels = profiler.entries().sort((a, b) => b.milliseconds - a.milliseconds);
    const milliseconds = totalOf(kernels);
    const toString = (): string => tabulate(kernels, milliseconds);
    return Object.assign(
      { kernels, milliseconds, toString },
      { [Symbol.for("nodejs.util.inspect.custom")]: toString },
    );
  } finally {
    watchers.profiler = undefined;
    profiler.dispose();
  }
}

class Profiler implements Watcher {
  readonly #compiled = new Map<Graph, { backend: StartedBackend; executable: Executable }[]>();
  readonly #eager = new Map<string, ProfileEntry>();

  run(graph: Graph, inputs: readonly DeviceBuffer[], backend: StartedBackend): DeviceBuffer[] {
    const known = this.#compiled.get(graph) ?? [];
    let compiled = known.find((entry) => entry.backend === backend);
    if (!compiled) {
      compiled = { backend, executable: backend.compile(graph, { profile: true }) };
      this.#compiled.set(graph, [...known, compiled]);
    }
    if (compiled.executable.timings) return compiled.executable.run(inputs);
    throw untimed(backend);
  }

  apply(
    { op }: PureOperation,
    _inputs: unknown,
    backend: StartedBackend,
    compute: () => DeviceBuffer,
  ): DeviceBuffer {
    // On an asynchronous backend, the clock would see only how long it takes to ask.
    if (!backend.capabilities.synchronous) throw untimed(backend);
    const began = performance.now();
    const result = compute();
    const spent = performance.now() - began;
    const site = userSite();
    const key = `${op} ${lineOf(site)}`;
    const { calls = 0, milliseconds = 0 } = this.#eager.get(key) ?? {};
    const sites = site ? [site] : [];
    this.#eager.set(key, {
      name: `eager ${op}`,
      site,
      sites,
      calls: calls + 1,
      milliseconds: milliseconds + spent,
    });
    return result;
  }

  entries(): ProfileEntry[] {
    const timings = [...this.#compiled.values()]
      .flat()
      .flatMap(({ executable }) => executable.timings?.() ?? []);
    const kernels = timings.map(({ name, nodes, calls, milliseconds }) => {
      const all = nodes.flatMap(({ site }) => site ?? []);
      const sites = [...new Map(all.map((site) => [lineOf(site), site])).values()];
      return { name, site: all.at(0), sites, calls, milliseconds };
    });
    return [...kernels.filter(({ calls }) => calls > 0), ...this.#eager.values()];
  }

  dispose(): void {
    for (const { backend, executable } of [...this.#compiled.values()].flat()) backend.dispose(executable);
  }
}

function untimed({ name }: StartedBackend): BackendError {
  return new BackendError(`profile: the ${name} backend does not time its kernels.`, {
    fix: "Take the profile on another backend.",
  });
}

function lineOf(site: Site | undefined): string {
  return site ? `${site.file}:${site.line}` : "(no line)";
}

function totalOf(kernels: readonly ProfileEntry[]): number {
  return kernels.reduce((sum, { milliseconds }) => sum + milliseconds, 0);
}

function tabulate(kernels: readonly ProfileEntry[], total: number): string {
  const lines = new Map<string, ProfileEntry[]>();
  for (const kernel of kernels)
    lines.set(lineOf(kernel.site), [...(lines.get(lineOf(kernel.site)) ?? []), kernel]);
  const row = (time: number, calls: number | "", what: string): string => {
    const share = total > 0 ? (100 * time) / total : 0;
    return `${time.toFixed(3).padStart(10)} ${share.toFixed(1).padStart(5)} ${String(calls).padStart(7)}  ${what}`;
  };
  const rows = [...lines]
    .sort(([, a], [, b]) => totalOf(b) - totalOf(a))
    .flatMap(([line, own]) => [
      row(totalOf(own), "", line),
      ...own.map(({ milliseconds, calls, name }) => row(milliseconds, calls, `  ${name}`)),
    ]);
  return ["        ms     %   calls  line and kernels", ...rows, row(total, "", "in all")].join("\n");
}
