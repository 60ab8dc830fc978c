// What an operator of a symbol is. The standard ones use exactly this interface, and these comments are its manual.
import { NamedRegistry } from "../container/named-registry.ts";
import type { DType } from "../dtype.ts";
import type { Shape } from "../shape.ts";

/** A shape in which -1 is a size that is not known, or `undefined` if not even the rank is. */
export type PartialShape = Shape | undefined;

/** The type of one option. Symbols keep their options as text, in Python's spelling: `(3, 3)`, `True`, `None`. */
export interface OptionType<Value = unknown> {
  /** What it accepts, for a message: "a whole number from 1". */
  readonly expected: string;
  /** `undefined` if the text is no such value. */
  parse(text: string): Value | undefined;
  /** Without one, the option is required. */
  readonly default?: Value;
}

/** What a rule has found out. It is merged with what was known, and a contradiction is the user's error. */
export interface Inferred<Fact> {
  readonly inputs?: readonly (Fact | undefined)[];
  readonly outputs: readonly (Fact | undefined)[];
}

/** What an operator's `compute` is told about the run. */
export interface OperatorContext<Tensor> {
  readonly training: boolean;
  /** The outputs' inferred shapes, for an operator whose inputs do not settle them. */
  readonly shapes: readonly PartialShape[];
  /** Gives the auxiliary state at this input a new value. */
  update(input: number, value: Tensor): void;
}

type Names<Options> = readonly string[] | { of(options: Options): readonly string[] }["of"];

/** A kind of node in a symbol: its options, inputs and outputs, and how to compute it. */
export interface Operator<Options = unknown, Tensor = unknown> {
  readonly name: string;
  /** Other names that find it, as in older files. */
  readonly aliases?: readonly string[];
  readonly options?: Readonly<Record<string, OptionType>>;
  /** One that is not given becomes a variable, named after the node and the input. */
  readonly inputs: Names<Options>;
  /** The default is one, "output". */
  readonly outputs?: Names<Options>;
  /** The option that counts the inputs, where their number is free. Composing sets it. */
  readonly countedBy?: string;
  /** The inputs that are state, which training updates and no gradient reaches. */
  readonly auxiliary?: readonly string[];
  /** The inputs that only `loss` reads. They come last, and `compute` is not given them. */
  readonly labels?: readonly string[];
  /** Throws if the options do not fit each other. */
  check?(options: Options): void;
  /** It is called again whenever more is known. Without it, `compute` is traced once all the inputs are known. */
  inferShape?(
    inputs: readonly PartialShape[],
    options: Options,
    outputs: readonly PartialShape[],
  ): Inferred<Shape>;
  /** Without it, `compute` is traced, or if there is an `inferShape`, all inputs and outputs have one dtype. */
  inferDType?(inputs: readonly (DType | undefined)[], options: Options): Inferred<DType>;
  /** An ordinary tensor function. Its gradient is derived. */
  compute(inputs: Tensor[], options: Options, context: OperatorContext<Tensor>): unknown;
  /** Makes it a loss layer: `backward` descends this scalar, and passes nothing back through the outputs. */
  loss?(inputs: Tensor[], options: Options): unknown;
  /** A multiply-add counts as two. The default is one for each element of the outputs. */
  flops?(inputs: readonly Shape[], options: Options, outputs: readonly Shape[]): number;
}

/** The container's operators, by name and by alias. */
export class Operators extends NamedRegistry<Operator> {}
