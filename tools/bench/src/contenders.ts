// Who can be timed, and the suites that set them side by side. A contender is a program that takes a
// workload's name as its last argument and answers as `serve` in timing.ts does.
import { fileURLToPath } from "node:url";
import { type Environment, programOf } from "./environments.ts";
import { MAIN_WORKLOADS, SHAPE_WORKLOADS, type WorkloadName } from "./workloads/index.ts";

export interface Contender {
  readonly command: () => readonly string[];
  /** What must be installed first. */
  readonly environment?: Environment;
  readonly variables?: Readonly<Record<string, string>>;
  /** The workloads that it cannot run. */
  readonly lacks?: readonly WorkloadName[];
}

export const besideSource = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

/** The command that runs a TypeScript file. */
export const WEFT = [process.execPath, "--import", "@weft/autograph/register"];

const weftOn = (backend: string): Contender => ({
  command: () => [...WEFT, besideSource("time-weft.ts")],
  variables: { WEFT_BACKEND: backend },
});

const python = (environment: Environment, script: string, ...flags: string[]): Contender => ({
  environment,
  command: () => [programOf(environment), "-B", besideSource(`../python/${script}`), ...flags],
});

const jaxJs = (...flags: string[]): Contender => ({
  environment: "env-node24",
  command: () => [programOf("env-node24"), besideSource("jax-js/main.ts"), ...flags],
});

const tfjs = (way: string): Contender => ({
  command: () => [...WEFT, besideSource("tfjs/main.ts"), way],
  variables: { WEFT_BACKEND: "native" },
});

export const CONTENDERS = {
  weft: weftOn("native"),
  jax: python("env-jax", "jax_peer.py"),
  "torch-eager": python("env-torch", "torch_peer.py"),
  "torch-compile": python("env-torch", "torch_peer.py", "--compile"),
  "tf-graph": python("env-tf", "tensorflow_peer.py"),
  "tf-xla": python("env-tf", "tensorflow_peer.py", "--xla"),
  "weft-cpu": weftOn("cpu"),
  "jaxjs-single": jaxJs(),
  "jaxjs-threads": jaxJs("--threads"),
  "tfjs-wasm": { ...tfjs("wasm"), lacks: ["cnn"] },
  "tfjs-weft": tfjs("weft"),
  "tfjs-compiled": tfjs("compiled"),
} as const satisfies Record<string, Contender>;

export type ContenderName = keyof typeof CONTENDERS;

export interface Suite {
  /** Weft's side. Each gets its own ratios to the peers. */
  readonly subjects: readonly ContenderName[];
  readonly peers: readonly ContenderName[];
  readonly workloads: readonly WorkloadName[];
  /** Workloads that stay out of the geometric mean. */
  readonly unaveraged?: readonly WorkloadName[];
}

export const SUITES = {
  native: {
    subjects: ["weft"],
    peers: ["jax", "torch-eager", "torch-compile", "tf-graph", "tf-xla"],
    workloads: MAIN_WORKLOADS,
  },
  shapes: { subjects: ["weft"], peers: ["jax", "torch-eager"], workloads: SHAPE_WORKLOADS },
  cpu: {
    subjects: ["weft-cpu"],
    peers: ["jaxjs-single", "jaxjs-threads", "tfjs-wasm"],
    workloads: MAIN_WORKLOADS,
    unaveraged: ["collatz", "call"],
  },
  tfjs: {
    subjects: ["tfjs-compiled", "tfjs-weft"],
    peers: ["tfjs-wasm"],
    workloads: MAIN_WORKLOADS,
    unaveraged: ["collatz", "call"],
  },
} as const satisfies Record<string, Suite>;

export type SuiteName = keyof typeof SUITES;
