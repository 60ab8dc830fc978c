// The loop that every trainer runs: progress, checkpoints, resuming, Ctrl-C and the plot.
import { constants } from "node:os";
import { setImmediate } from "node:timers/promises";
import { ArgumentError, loadCheckpoint, saveCheckpoint, type Tensor } from "@weft/sdk";
import { freshPath, resumedPath } from "./checkpoint-paths.ts";
import type { TrainerFlags } from "./flags.ts";
import { emptyHistory, type History, plot, record } from "./plot.ts";
import { ProgressBar } from "./progress.ts";
import { type Facts, metadataOf, readRun } from "./resuming.ts";

export interface Training {
  readonly name: string;
  readonly flags: TrainerFlags;
  /** What a checkpoint holds: the model, its optimiser, and any dataset iterator. */
  readonly state: Parameters<typeof saveCheckpoint>[1];
  /** They are saved too, and a resumed run must have the same. */
  readonly facts?: Facts;
  readonly steps: number;
  /** Takes the step with this number, from 0, and gives its loss. */
  step(number: number): Tensor | Promise<Tensor>;
  /** Shown beside the loss. */
  note?(): string;
}

const SAVE_EVERY_MS = 30_000;
/** Signal listeners run only when the event loop does. */
const YIELD_EVERY_MS = 100;

/** Gives the checkpoint's path. At Ctrl-C or SIGTERM it saves, and ends the process. */
export async function train(training: Training): Promise<string> {
  const { name, flags, state, facts = {}, steps } = training;
  let path = flags.resume ? resumedPath(name, flags) : freshPath(name, flags);
  const history = flags.resume ? await resume(path, training) : emptyHistory();
  const first = history.steps;
  let savedSteps = first;
  const save = async (): Promise<void> => {
    if (history.steps === savedSteps) return;
    // A run in another terminal may have taken the number since this one began.
    if (savedSteps === 0 && flags.out === undefined) path = freshPath(name, flags);
    savedSteps = history.steps;
    await saveCheckpoint(path, state, { metadata: metadataOf(flags, facts, history) });
  };

  const stop = new AbortController();
  const interrupt = (signal: NodeJS.Signals): void => stop.abort(signal);
  // npm passes a terminal's Ctrl-C on, so one may arrive twice.
  process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
  try {
    await takeSteps(training, history, save, stop.signal);
  } catch (error) {
    // Ctrl-C also ends a compiled loop, or the compiler, and the listener hears of it only afterwards.
    await pollSignals();
    if (!stop.signal.aborted) throw error;
  }
  await save();
  process.off("SIGINT", interrupt).off("SIGTERM", interrupt);

  if (history.steps > first) console.error(`\n${plot(history)}\n`);
  if (!stop.signal.aborted) return path;
  const how = flags.out === undefined ? "--resume" : "--resume and the same --out";
  const saved = history.steps > 0 ? ` Run it again with ${how} to go on from ${path}.` : "";
  console.error(`Stopped after step ${history.steps} of ${steps}.${saved}`);
  process.exit(128 + constants.signals[stop.signal.reason as NodeJS.Signals]);
}

async function resume(path: string, { state, facts, steps }: Training): Promise<History> {
  const { history } = await readRun(path, facts);
  await loadCheckpoint(path, state);
  const left = history.steps < steps ? `${steps - history.steps} are left` : "none is left";
  console.error(`${path} has taken ${history.steps} steps, and ${left}.`);
  return history;
}

async function takeSteps(
  training: Training,
  history: History,
  save: () => Promise<void>,
  signal: AbortSignal,
): Promise<void> {
  const progress = new ProgressBar();
  let [savedAt, yieldedAt] = [performance.now(), performance.now()];
  while (history.steps < training.steps && !signal.aborted) {
    const loss = (await training.step(history.steps)).item();
    if (!Number.isFinite(loss))
      throw new ArgumentError(`The loss became ${loss}.`, { fix: "Try a lower learning rate." });
    record(history, loss);
    progress.update(history.steps / training.steps, `loss ${loss.toFixed(3)}${training.note?.() ?? ""}`);
    if (performance.now() - savedAt > SAVE_EVERY_MS) {
      await save();
      savedAt = performance.now();
    }
    if (performance.now() - yieldedAt > YIELD_EVERY_MS) {
      await setImmediate();
      yieldedAt = performance.now();
    }
  }
}

/** Two turns of the event loop have a poll between them, wherever in a turn they start. */
async function pollSignals(): Promise<void> {
  await setImmediate();
  await setImmediate();
}
