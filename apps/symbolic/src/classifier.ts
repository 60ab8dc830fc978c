// Trains, tests and saves any symbol that has one input and ends in a SoftmaxOutput.
import { existsSync } from "node:fs";
import { ArgumentError } from "@weft/core";
import { saveCheckpoint } from "@weft/mxnet";
import { argmax, jit, type Optimizer, sum, type Tensor, variable } from "@weft/sdk";
import type { Executor, Sym } from "@weft/symbol";
import { positiveNumber, ProgressBar, wholeNumber } from "@weft/terminal";
import type { Command } from "commander";

export interface TrainingFlags {
  readonly epochs: number;
  readonly batchSize: number;
  readonly optimizer: string;
  readonly lr?: number;
  readonly seed: number;
  readonly out?: string;
  readonly json?: boolean;
}

export function withTrainingFlags(
  command: Command,
  defaults: { epochs: number; batchSize: number; lr: number },
): Command {
  return command
    .option("--epochs <count>", "passes over the training images", wholeNumber(1, 100_000), defaults.epochs)
    .option("--batch-size <count>", "images in each step", wholeNumber(1, 10_000), defaults.batchSize)
    .option("--optimizer <call>", 'such as "sgd(momentum=0.9)"', "adamw")
    .option(
      "--lr <rate>",
      `the peak of a cosine schedule, if the optimiser has no rate (default: ${defaults.lr})`,
      positiveNumber,
    )
    .option("--seed <number>", "for the first weights and the shuffles", wholeNumber(0, 2 ** 32 - 1), 0)
    .option("--json", "end with one line of JSON");
}

function filesOf(prefix: string): [symbol: string, params: string] {
  return [`${prefix}-symbol.json`, `${prefix}-0000.params`];
}

/** Asked before training, so that no run is wasted and no checkpoint is lost. */
export function requireFree(prefix: string, ...others: string[]): void {
  const taken = [...filesOf(prefix), ...others].find((path) => existsSync(path));
  if (taken)
    throw new ArgumentError(`${taken} is there already.`, { fix: "Name another with --out, or remove it." });
}

export interface Batch {
  readonly image: Tensor;
  readonly label: Tensor;
}

export interface ClassifierOptions {
  readonly optimizer: Optimizer;
  /** From a batch's images to the symbol's input. */
  readonly prepare: (images: Tensor) => Tensor;
  /** The parameters that stay as they are. If there are any, so do dropout and batch norm. */
  readonly frozen?: ReadonlySet<string>;
}

export class Classifier {
  readonly #symbol: Sym;
  readonly #executor: Executor<Tensor>;
  readonly #step: (batch: Batch) => Tensor;
  readonly #countRight: (batch: Batch) => Tensor;

  constructor(
    symbol: Sym,
    params: Record<string, Tensor>,
    { optimizer, prepare, frozen = new Set() }: ClassifierOptions,
  ) {
    const trained = symbol.listArguments().filter((name) => Object.hasOwn(params, name) && !frozen.has(name));
    const weights = Object.fromEntries(trained.map((name) => [name, variable(params[name])]));
    const executor = symbol.bind({ ...params, ...weights }, { gradients: "null" });
    const [[input], [labelName]] = [executor.listInputs(), symbol.listLabels()];
    const training = frozen.size === 0;
    this.#symbol = symbol;
    this.#executor = executor;
    // The symbol's forward and backward passes and the update compile into one call.
    this.#step = jit(({ image, label }: Batch) =>
      optimizer.minimize(
        () => executor.loss({ [input]: prepare(image), [labelName]: label }, { training }),
        weights,
      ),
    );
    this.#countRight = jit(({ image, label }: Batch) =>
      sum(argmax(executor.forward({ [input]: prepare(image) })[0], { axis: 1 }) === label),
    );
  }

  async train(batches: Iterable<Batch> | AsyncIterable<Batch>, steps: number): Promise<void> {
    const progress = new ProgressBar();
    let taken = 0;
    for await (const batch of batches) {
      const loss = this.#step(batch).item();
      if (!Number.isFinite(loss))
        throw new ArgumentError(`The loss became ${loss}.`, { fix: "Try a lower learning rate." });
      progress.update(++taken / steps, `loss ${loss.toFixed(3)}`);
      if (taken === steps) return;
    }
  }

  /** `null` if there are no images. */
  async accuracyOn(batches: Iterable<Batch> | AsyncIterable<Batch>): Promise<number | null> {
    let [right, count] = [0, 0];
    for await (const batch of batches) {
      right += this.#countRight(batch).item();
      count += batch.label.shape[0];
    }
    return count === 0 ? null : right / count;
  }

  save(prefix: string): Promise<void> {
    return saveCheckpoint(...filesOf(prefix), { symbol: this.#symbol, params: this.#executor.params });
  }
}
