// Recurrent layers. The inputs of all steps go through their weights in one large product, and what is left of
// a step is one `scan`, so the graph is as small for a long sequence as for a short one.
import { ArgumentError, checkOptions, describe } from "@weft/core/internal";
import {
  add,
  arange,
  equal,
  expandDims,
  floor,
  less,
  lessEqual,
  logicalAnd,
  matmul,
  multiply,
  type Operand,
  scan,
  sigmoid,
  split,
  subtract,
  tanh,
  type Tensor,
  transpose,
  type Variable,
  where,
  zeros,
} from "@weft/tensor";
import { checkValues } from "@weft/tensor/internal";
import { checkCount, checkFlag, checkLayout, named } from "../arguments.ts";
import { Module } from "../modules/module.ts";
import { read } from "../tracked.ts";
import { addBias, makeBias, makeWeight, WEIGHT_OPTIONS, type WeightOptions } from "./weights.ts";

/** The options of `LSTM` and `GRU`. */
export interface RecurrentOptions extends WeightOptions {
  /** Runs from the last step to the first: the second half of a bidirectional layer. */
  readonly reverse?: boolean;
}

/** Each part is `[batch, hidden]`. */
export type RecurrentState<Part extends string, Value = Tensor> = Readonly<Record<Part | "hidden", Value>>;

/** The options of one call of a recurrent layer. */
export interface SequenceOptions<Part extends string> {
  /** Where to start: zeros unless given. */
  readonly state?: RecurrentState<Part, Operand>;
  /** Integers `[batch]`. Steps from an example's length on are padding: they give zeros and keep the state. */
  readonly lengths?: Operand;
}

const BATCH_TO_TIME = [1, 0, 2];

abstract class Recurrent<Part extends string> extends Module {
  /** `[inputs, gates * hidden]` */
  inputWeight: Variable;
  /** `[hidden, gates * hidden]` */
  hiddenWeight: Variable;
  bias: Variable | undefined;
  readonly #layer: string;
  readonly #parts: readonly (Part | "hidden")[];
  readonly #reverse: boolean;

  constructor(
    { layer, gates, parts }: { layer: string; gates: number; parts: readonly (Part | "hidden")[] },
    inputs: number,
    hidden: number,
    options: RecurrentOptions | undefined,
  ) {
    super();
    const given = checkOptions(layer, options, ["reverse", ...WEIGHT_OPTIONS]);
    const width = gates * checkCount(layer, "hidden", hidden);
    this.inputWeight = makeWeight(layer, [checkCount(layer, "inputs", inputs), width], given);
    this.hiddenWeight = makeWeight(layer, [width / gates, width], given);
    this.bias = makeBias(layer, width, given);
    this.#layer = layer;
    this.#parts = parts;
    this.#reverse = checkFlag(layer, "reverse", given.reverse);
  }

  /** The next state, given what the input and the hidden state each add to the gates. */
  protected abstract advance(
    fromInput: Tensor,
    fromHidden: Tensor,
    state: RecurrentState<Part>,
  ): RecurrentState<Part>;

  /** Runs over `[batch, time, inputs]`. Gives the hidden state of each step, and the whole state at the end. */
  forward(x: Operand, options?: SequenceOptions<Part>): { output: Tensor; state: RecurrentState<Part> } {
    const { state: start, lengths } = checkOptions(this.#layer, options, ["state", "lengths"]);
    const sequence = checkLayout(this.#layer, x, ["batch", "time", read(this, "inputWeight").shape[0]]);
    const steps = named(this.#layer, () => transpose(sequence, BATCH_TO_TIME));
    const present = lengths === undefined ? [] : [this.#presence(lengths, sequence)];
    // Padding may hold anything, and a NaN there would reach the weights' gradients.
    const projected = this.#project(lengths === undefined ? steps : where(present[0], steps, 0));

    const [state, outputs] = scan(
      (before: RecurrentState<Part>, [fromInput, isPresent]: Tensor[]): [RecurrentState<Part>, Tensor] => {
        const after = this.#next(fromInput, before);
        if (isPresent === undefined) return [after, after.hidden];
        const kept = this.#stateOf((part) => where(isPresent, after[part], before[part]));
        return [kept, where(isPresent, after.hidden, 0)];
      },
      this.#start(start, sequence.shape[0], projected),
      [projected, ...present],
      { reverse: this.#reverse },
    );
    return { output: transpose(outputs, BATCH_TO_TIME), state };
  }

  /** One step on `[batch, inputs]`, for a loop of your own. The state's `hidden` is the step's output. */
  step(x: Operand, state?: RecurrentState<Part, Operand>): RecurrentState<Part> {
    const input = checkLayout(this.#layer, x, ["batch", read(this, "inputWeight").shape[0]]);
    const projected = this.#project(input);
    return this.#next(projected, this.#start(state, input.shape[0], projected));
  }

  #project(x: Tensor): Tensor {
    return addBias(matmul(x, read(this, "inputWeight")), read(this, "bias"));
  }

  #next(fromInput: Tensor, state: RecurrentState<Part>): RecurrentState<Part> {
    return this.advance(fromInput, matmul(state.hidden, read(this, "hiddenWeight")), state);
  }

  #start(
    given: RecurrentState<Part, Operand> | undefined,
    batch: number,
    { dtype }: Tensor,
  ): RecurrentState<Part> {
    const shape = [batch, read(this, "hiddenWeight").shape[0]];
    if (given === undefined) return this.#stateOf(() => zeros(shape, { dtype }));
    return this.#stateOf((part) => {
      const value = (given as Partial<typeof given> | null)?.[part];
      if (value !== undefined) return checkLayout(`${this.#layer}: the state's ${part}`, value, shape);
      throw new ArgumentError(`${this.#layer}: the state is ${describe(given)}, with no ${part}.`, {
        fix: `Pass { ${this.#parts.join(", ")} }, as the layer returns it.`,
      });
    });
  }

  #stateOf(valueOf: (part: Part | "hidden") => Tensor): RecurrentState<Part> {
    return Object.fromEntries(this.#parts.map((part) => [part, valueOf(part)])) as RecurrentState<Part>;
  }

  /** Bools `[time, batch, 1]` */
  #presence(given: Operand, { shape: [batch, time] }: Tensor): Tensor {
    const lengths = checkLayout(`${this.#layer}: lengths`, given, [batch]);
    const fits = logicalAnd(
      logicalAnd(lessEqual(0, lengths), lessEqual(lengths, time)),
      equal(floor(lengths), lengths),
    );
    const problem = ["a length is ", `, and there are ${time} steps.`] as const;
    const fix = `Give whole numbers from 0 to ${time}.`;
    named(this.#layer, () => checkValues(fits, lengths, { kind: ArgumentError, problem, fix }));
    return expandDims(less(expandDims(arange(time), 1), lengths), 2);
  }
}

/** A long short-term memory. Its gates are input, forget, candidate and output, in that order. */
export class LSTM extends Recurrent<"cell"> {
  constructor(inputs: number, hidden: number, options?: RecurrentOptions) {
    super({ layer: "LSTM", gates: 4, parts: ["hidden", "cell"] }, inputs, hidden, options);
  }

  protected advance(
    fromInput: Tensor,
    fromHidden: Tensor,
    state: RecurrentState<"cell">,
  ): RecurrentState<"cell"> {
    const [write, forget, candidate, output] = split(add(fromInput, fromHidden), 4, { axis: 1 });
    const cell = add(multiply(sigmoid(forget), state.cell), multiply(sigmoid(write), tanh(candidate)));
    return { hidden: multiply(sigmoid(output), tanh(cell)), cell };
  }
}

/** A gated recurrent unit in PyTorch's form. Its gates are reset, update and candidate, in that order. */
export class GRU extends Recurrent<never> {
  /** The part of the candidate's bias that the reset gate scales. */
  candidateBias: Variable | undefined;

  constructor(inputs: number, hidden: number, options?: RecurrentOptions) {
    super({ layer: "GRU", gates: 3, parts: ["hidden"] }, inputs, hidden, options);
    this.candidateBias = makeBias("GRU", this.hiddenWeight.shape[0], options ?? {});
  }

  protected advance(
    fromInput: Tensor,
    fromHidden: Tensor,
    state: RecurrentState<never>,
  ): RecurrentState<never> {
    const [inputParts, hiddenParts] = [fromInput, fromHidden].map((gates) => split(gates, 3, { axis: 1 }));
    const [reset, update] = [0, 1].map((gate) => sigmoid(add(inputParts[gate], hiddenParts[gate])));
    const recalled = multiply(reset, addBias(hiddenParts[2], read(this, "candidateBias")));
    const candidate = tanh(add(inputParts[2], recalled));
    return { hidden: add(candidate, multiply(update, subtract(state.hidden, candidate))) };
  }
}
