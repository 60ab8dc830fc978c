// The frameworks that Weft is timed beside: where each is installed, and how to install it.
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** The conda-forge packages of each Python environment. */
const ENVIRONMENTS = {
  "env-jax": ["jax", "jaxlib=*=cpu*"],
  "env-torch": ["pytorch-cpu", "numpy"],
  "env-tf": ["tensorflow-cpu"],
} as const;

interface Peer {
  readonly environment: keyof typeof ENVIRONMENTS;
  /** A file in python/. */
  readonly script: string;
  readonly flags: readonly string[];
}

export const PEERS = {
  jax: { environment: "env-jax", script: "jax_peer.py", flags: [] },
  "torch-eager": { environment: "env-torch", script: "torch_peer.py", flags: [] },
  "torch-compile": { environment: "env-torch", script: "torch_peer.py", flags: ["--compile"] },
  "tf-graph": { environment: "env-tf", script: "tensorflow_peer.py", flags: [] },
  "tf-xla": { environment: "env-tf", script: "tensorflow_peer.py", flags: ["--xla"] },
} as const satisfies Record<string, Peer>;

export type PeerName = keyof typeof PEERS;

export const PEER_NAMES = Object.keys(PEERS) as readonly PeerName[];

export function peersHome(): string {
  return resolve(process.env.PEERS_HOME || join(homedir(), ".cache", "weft-peers"));
}

export function pythonOf(peer: PeerName): string {
  return join(peersHome(), PEERS[peer].environment, "bin", "python");
}

/** Why a peer cannot run, if it cannot. */
export function whyMissing(peer: PeerName): string | undefined {
  if (existsSync(pythonOf(peer))) return undefined;
  return `there is no ${pythonOf(peer)}; --install makes it, with micromamba`;
}

/** Installs a peer's environment, unless it is there. Returns what went wrong, if anything did. */
export function install(peer: PeerName): string | undefined {
  if (whyMissing(peer) === undefined) return undefined;
  const { environment } = PEERS[peer];
  const prefix = join(peersHome(), environment);
  console.error(`Installing ${peer} in ${prefix}`);
  const channel = ["--override-channels", "--channel", "conda-forge"];
  const { error, status } = spawnSync(
    "micromamba",
    [
      "create",
      "--yes",
      "--quiet",
      "--prefix",
      prefix,
      ...channel,
      "python=3.12",
      ...ENVIRONMENTS[environment],
    ],
    { stdio: ["ignore", process.stderr, process.stderr] },
  );
  if (error) return `micromamba did not start (${error.message}); install it and put it on the PATH`;
  return status === 0 ? undefined : `micromamba could not make ${prefix}`;
}
