// The conda-forge environments that peers run in: where each is, and how to install it.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

const PYTHON = "python=3.12";

const ENVIRONMENTS = {
  "env-jax": { program: "python", packages: [PYTHON, "jax", "jaxlib=*=cpu*"] },
  "env-torch": { program: "python", packages: [PYTHON, "pytorch-cpu", "numpy"] },
  "env-tf": { program: "python", packages: [PYTHON, "tensorflow-cpu"] },
  "env-node24": { program: "node", packages: ["nodejs=24"] },
} as const;

export type Environment = keyof typeof ENVIRONMENTS;

export function peersHome(): string {
  return resolve(process.env.PEERS_HOME || join(homedir(), ".cache", "weft-peers"));
}

/** An environment's interpreter. */
export function programOf(environment: Environment): string {
  return join(peersHome(), environment, "bin", ENVIRONMENTS[environment].program);
}

/** Why an environment cannot be used, if it cannot. */
export function whyMissing(environment: Environment): string | undefined {
  if (existsSync(programOf(environment))) return undefined;
  return `there is no ${programOf(environment)}; --install makes it, with micromamba`;
}

/** Installs an environment, unless it is there. Returns what went wrong, if anything did. */
export function install(environment: Environment): string | undefined {
  if (whyMissing(environment) === undefined) return undefined;
  const prefix = join(peersHome(), environment);
  console.error(`Installing ${prefix}`);
  const channel = ["--override-channels", "--channel", "conda-forge"];
  const { error, status } = spawnSync(
    "micromamba",
    ["create", "--yes", "--quiet", "--prefix", prefix, ...channel, ...ENVIRONMENTS[environment].packages],
    { stdio: ["ignore", process.stderr, process.stderr] },
  );
  if (error) return `micromamba did not start (${error.message}); install it and put it on the PATH`;
  return status === 0 ? undefined : `micromamba could not make ${prefix}`;
}
