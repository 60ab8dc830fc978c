// Trains, tests and saves any symbol that has one input and ends in a SoftmaxOutput.
import { existsSync } from "node:fs";
import { saveCheckpoint } from "@weft/mxnet";
import {
  argmax,
  ArgumentError,
  jit,
  type Optimizer,
  sum,
  type Tensor,
  type Variable,
  variable,
} from "@weft/sdk";
import type { Executor, Sym } from "@weft/symbol";

function filesOf(prefix: string): [symbol: string, params: string] {
  return [`${prefix}-symbol.json`, `${prefix}-0000.params`];
}

/** Asked before training, so that no run is wasted and no checkpoint is lost. */
export function requireFree(prefix: string, ...others: string[]): void {
  const taken = [...filesOf(prefix), ...others].find((path) => existsSync(path));
  if (taken)
    throw new ArgumentError(`${taken} is there already.`, {
      fix: "Name another with --export, or remove it.",
    });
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
  /** All that training changes. */
  readonly state: { readonly params: Record<string, Variable>; readonly optimizer: Optimizer };
  /** Trains on a batch, and gives its loss. */
  readonly step: (batch: Batch) => Tensor;
  readonly #symbol: Sym;
  readonly #executor: Executor<Tensor>;

  readonly #countRight: (batch: Batch) => Tensor;

  constructor(
    symbol: Sym,
    params: Record<string, Tensor>,
    { optimizer, prepare, frozen = new Set() }: ClassifierOptions,
  ) {
    const changing = Object.keys(params).filter((name) => !frozen.has(name));
    const variables = Object.fromEntries(changing.map((name) => [name, variable(params[name])]));
    const states = symbol.listAuxiliaryStates();
    const weights = changing.filter((name) => !states.includes(name)).map((name) => variables[name]);
    const executor = symbol.bind({ ...params, ...variables }, { gradients: "null" });
    const [[input], [labelName]] = [executor.listInputs(), symbol.listLabels()];
    const training = frozen.size === 0;
    this.state = { params: variables, optimizer };
    this.#symbol = symbol;
    this.#executor = executor;
    // The symbol's forward and backward passes and the update compile into one call.
    this.step = jit(({ image, label }: Batch) =>
      optimizer.minimize(
        () => executor.loss({ [input]: prepare(image), [labelName]: label }, { training }),
        weights,
      ),
    );
    this.#countRight = jit(({ image, label }: Batch) =>
      sum(argmax(executor.forward({ [input]: prepare(image) })[0], { axis: 1 }) === label),
    );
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

  export(prefix: string): Promise<void> {
    return saveCheckpoint(...filesOf(prefix), { symbol: this.#symbol, params: this.#executor.params });
  }
}
