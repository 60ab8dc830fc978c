// Which cluster, and which of its queues.
import { messageOf } from "@weft/core/internal/environment";
import { PipelineError } from "@weft/core/pipeline";
import { flag, type OptionRule, text } from "@weft/pipelines-runner/internal";

/** Which Temporal cluster, and which of its queues. */
export interface ClusterOptions {
  /** As host:port. `TEMPORAL_ADDRESS`, or else 127.0.0.1:7233. */
  readonly address?: string;
  /** `TEMPORAL_NAMESPACE`, or else "default". */
  readonly namespace?: string;
  /** The task queue that a run and its workers meet on: "weft". */
  readonly queue?: string;
  /** It is on anyway if `TEMPORAL_API_KEY` is set. */
  readonly tls?: boolean;
}

export const CLUSTER_RULES: Record<keyof ClusterOptions, OptionRule> = {
  address: text,
  namespace: text,
  queue: text,
  tls: flag,
};

export interface Cluster {
  readonly connection: { readonly address: string; readonly tls: boolean; readonly apiKey?: string };
  readonly namespace: string;
  readonly queue: string;
}

export function clusterOf({ address, namespace, queue = "weft", tls }: ClusterOptions): Cluster {
  const { TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY } = process.env;
  const apiKey = TEMPORAL_API_KEY || undefined;
  return {
    connection: {
      address: address ?? (TEMPORAL_ADDRESS || "127.0.0.1:7233"),
      tls: tls ?? apiKey !== undefined,
      apiKey,
    },
    namespace: namespace ?? (TEMPORAL_NAMESPACE || "default"),
    queue,
  };
}

export function unusable({ connection, namespace }: Cluster, cause: unknown): PipelineError {
  const reason = messageOf(cause).split("\n")[0].slice(0, 300);
  return new PipelineError(
    `Cannot use the namespace "${namespace}" of Temporal at ${connection.address}: ${reason}`,
    {
      fix: "Check --address and --namespace. `temporal server start-dev` starts a server on this machine.",
      site: null,
      cause,
    },
  );
}
