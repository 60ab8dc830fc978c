// The loop that every trainer runs: progress, checkpoints, resuming, Ctrl-C and the plot.
import { setImmediate } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { ArgumentError, InterruptedError } from "@weft/core";
import { loadCheckpoint, saveCheckpoint, type Tensor } from "@weft/sdk";
import { checkpointPath } from "./checkpoints.ts";
import type { TrainerFlags } from "./flags.ts";
import { emptyHistory, type History, plot, record } from "./plot.ts";
import { ProgressBar } from "./progress.ts";

export interface Training {
  readonly name: string;
  readonly flags: TrainerFlags;
  /** What a checkpoint holds: the model, its optimiser, and any dataset iterator. */
  readonly state: Parameters<typeof saveCheckpoint>[1];
  /** What the weights mean, such as the classes. It is saved too, and a resumed run must have the same. */
  readonly facts?: Readonly<Record<string, string | number | readonly string[]>>;
  readonly steps: number;
  /** Takes the step with this number, from 0, and gives its loss. */
  step(number: number): Tensor | Promise<Tensor>;
  /** Shown beside the loss. */
  note?(): string;
}

const SAVE_EVERY_MS = 30_000;
/** Signal listeners run only when the event loop does. */
const YIELD_EVERY_MS = 100;

/** Gives the checkpoint's path. At Ctrl-C it saves, and ends the process. */
export async function train(training: Training): Promise<string> {
  const { flags, state, facts = {}, steps } = training;
  const path = checkpointPath(training.name, flags);
  const history = flags.resume ? await resume(path, training) : emptyHistory();
  const save = (): Promise<void> =>
    saveCheckpoint(path, state, { metadata: { ...facts, history: { ...history } } });

  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort();
  // npm passes a terminal's Ctrl-C on, so one may arrive twice.
  process.on("SIGINT", interrupt);
  const [progress, first] = [new ProgressBar(), history.steps];
  let [savedAt, yieldedAt] = [performance.now(), performance.now()];
  try {
    while (history.steps < steps && !interruption.signal.aborted) {
      const loss = (await training.step(history.steps)).item();
      if (!Number.isFinite(loss))
        throw new ArgumentError(`The loss became ${loss}.`, { fix: "Try a lower learning rate." });
      record(history, loss);
      progress.update(
        (history.steps - first) / (steps - first),
        `loss ${loss.toFixed(3)}${training.note?.() ?? ""}`,
      );
      if (performance.now() - savedAt > SAVE_EVERY_MS) savedAt = await save().then(() => performance.now());
      if (performance.now() - yieldedAt > YIELD_EVERY_MS) yieldedAt = await setImmediate(performance.now());
    }
  } catch (error) {
    if (!(error instanceof InterruptedError)) throw error;
  }
  if (history.steps > first) await save();
  process.off("SIGINT", interrupt);
  if (interruption.signal.aborted) {
    const saved = history.steps > 0 ? ` Run it again with --resume to go on from ${path}.` : "";
    console.error(`\nStopped after step ${history.steps} of ${steps}.${saved}`);
    process.exit(130);
  }
  if (history.steps > first) console.error(`\n${plot(history)}\n`);
  return path;
}

async function resume(path: string, { state, facts = {} }: Training): Promise<History> {
  const { metadata } = await loadCheckpoint(path, state);
  const differing = Object.keys(facts).find((key) => !isDeepStrictEqual(facts[key], metadata[key]));
  if (differing === undefined && metadata.history) return metadata.history as unknown as History;
  throw new ArgumentError(`${path} is not of this run: its ${differing ?? "history"} differs.`, {
    fix: "Give the same data and flags as the first time.",
  });
}
