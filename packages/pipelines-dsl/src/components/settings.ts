// How a task runs: its image, resources, environment, retries, timeout and cache.
import { ArgumentError } from "@weft/core";
import {
  type ContainerImplementation,
  type FunctionImplementation,
  type TaskSpec,
  unlessEmpty,
} from "@weft/core/internal/pipeline";
import * as z from "zod";

/** An ISO 8601 duration, such as "PT90S", "PT2H" or "P30D". A month is 30 days, and a year 365. */
export type Duration = `P${string}`;

/** How a task runs. A component sets these for all its tasks, and `task.with()` for one. */
export interface TaskSettings {
  /** Where it runs on a cluster. For a function, it must have the bundle in it. */
  readonly image?: string;
  /** Kubernetes quantities, such as 2, "500m" and "4Gi". Only Kubeflow and Argo enforce them. */
  readonly resources?: {
    readonly cpu?: string | number;
    readonly cpuLimit?: string | number;
    readonly memory?: string | number;
    readonly memoryLimit?: string | number;
    readonly accelerator?: { readonly type: string; readonly count: number };
  };
  /** Environment variables, by value. */
  readonly env?: Readonly<Record<string, string>>;
  /** Names of environment variables. Their values come from where the task runs, and are never stored. */
  readonly secrets?: readonly string[];
  /** How many more attempts follow a failure. The wait starts at `backoff` and is multiplied by `factor`. */
  readonly retries?:
    | number
    | {
        readonly count: number;
        readonly backoff?: Duration;
        readonly factor?: number;
        readonly maxBackoff?: Duration;
      };
  /** For each attempt. */
  readonly timeout?: Duration;
  /** How old an earlier result may be and still be reused. "P0D" means never; left out, any age will do. */
  readonly maxCacheStaleness?: Duration;
}

const AMOUNT = String.raw`(\d+(?:[.,]\d+)?)`;
const DURATION = new RegExp(
  `^P(?!$)(?:${AMOUNT}Y)?(?:${AMOUNT}M)?(?:${AMOUNT}W)?(?:${AMOUNT}D)?(?:T(?!$)(?:${AMOUNT}H)?(?:${AMOUNT}M)?(?:${AMOUNT}S)?)?$`,
);
const DAY = 86_400;
const UNITS = [365 * DAY, 30 * DAY, 7 * DAY, DAY, 3600, 60, 1];

function secondsOf(duration: string | undefined): number | undefined {
  const amounts = duration === undefined ? undefined : DURATION.exec(duration)?.slice(1);
  return amounts?.reduce(
    (total, amount = "0", at) => total + Number(amount.replace(",", ".")) * UNITS[at],
    0,
  );
}

const duration = z.string().regex(DURATION, 'expected an ISO 8601 duration, such as "PT90S" or "P30D"');
const variable = z.string().regex(/^[A-Za-z_]\w*$/, "expected the name of an environment variable");
const quantity = z.union([
  z.number().positive(),
  z.string().regex(/^\d+(?:\.\d+)?(?:[mkMGTPE]|[KMGTPE]i)?$/, 'expected a quantity, such as "500m" or "4Gi"'),
]);
const count = z.int().nonnegative();

export const IMAGE = z.string().regex(/^\w[\w.:/@+-]*$/, "expected the name of an image");

export const SETTINGS = {
  image: IMAGE,
  resources: z
    .strictObject({
      cpu: quantity,
      cpuLimit: quantity,
      memory: quantity,
      memoryLimit: quantity,
      accelerator: z.strictObject({ type: z.string().regex(/^\w[\w./-]*$/), count }),
    })
    .partial(),
  env: z.record(variable, z.string()),
  secrets: z.array(variable),
  retries: z.union([
    count,
    z.strictObject({
      count,
      backoff: duration.optional(),
      factor: z.number().min(1).optional(),
      maxBackoff: duration.optional(),
    }),
  ]),
  timeout: duration.refine((text) => secondsOf(text) !== 0, "expected a duration above zero"),
  maxCacheStaleness: duration,
};

export function mergeSettings(base: TaskSettings, over: TaskSettings): TaskSettings {
  return {
    ...base,
    ...over,
    resources: { ...base.resources, ...over.resources },
    env: { ...base.env, ...over.env },
    secrets: [...(base.secrets ?? []), ...(over.secrets ?? [])],
  };
}

export function applySettings<Base extends FunctionImplementation | ContainerImplementation>(
  base: Base,
  settings: TaskSettings,
): Base {
  const { cpu, cpuLimit, memory, memoryLimit, accelerator } = settings.resources ?? {};
  const given = Object.entries({
    cpuRequest: cpu,
    cpuLimit,
    memoryRequest: memory,
    memoryLimit,
    acceleratorType: accelerator?.type,
    acceleratorCount: accelerator?.count,
  }).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)] as const]));
  const resources = { ...base.resources, ...Object.fromEntries(given) };
  const env = { ...base.env, ...settings.env };
  const secrets = [...new Set([...(base.secrets ?? []), ...(settings.secrets ?? [])])];
  const both = secrets.find((name) => Object.hasOwn(env, name));
  if (both) throw new ArgumentError(`${both} is both in env and in secrets.`, { fix: "Take it out of env." });
  return {
    ...base,
    image: settings.image ?? base.image,
    env: unlessEmpty(env),
    secrets: unlessEmpty(secrets),
    resources: unlessEmpty(resources),
  };
}

export function policiesOf(settings: TaskSettings): Pick<TaskSpec, "retry" | "timeoutSeconds" | "cache"> {
  const retries = typeof settings.retries === "number" ? { count: settings.retries } : settings.retries;
  const maxStalenessSeconds = secondsOf(settings.maxCacheStaleness);
  return {
    retry: retries?.count
      ? {
          count: retries.count,
          backoffSeconds: secondsOf(retries.backoff),
          backoffFactor: retries.factor,
          maxBackoffSeconds: secondsOf(retries.maxBackoff),
        }
      : undefined,
    timeoutSeconds: secondsOf(settings.timeout),
    cache: maxStalenessSeconds === 0 ? undefined : { maxStalenessSeconds },
  };
}
