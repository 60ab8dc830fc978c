// A symbol bound to tensors. Each kind of call is one compiled function of the variables' values. `backward`
// computes the forward pass again, with the same random draws, so that `forward` keeps no activations.
/// <reference lib="esnext.disposable" preserve="true" />
import {
  allow,
  ArgumentError,
  checkOptions,
  type CompiledSymbol,
  describe,
  isFloat,
  isRecord,
  listNames,
} from "@weft/core/internal";
import { DTypeError, StagingError, type TensorType } from "@weft/core";
import { readEntries, readFlag } from "../graph/arguments.ts";
import { outputName } from "../graph/node.ts";
import { namesWith, type Survey } from "../graph/survey.ts";
import { engine } from "./engine.ts";
import { add, forwardPass, gradientPass, lossPass, type Pass } from "./passes.ts";

/** A package that has tensors names their type here, as `tensor`, by declaration merging. */
export interface SymbolTypes {
  readonly fallback: TensorType;
}

/** The tensors of an executor that is bound to these. */
export type TensorOf<Given> = SymbolTypes extends { readonly tensor: infer Named extends TensorType }
  ? Named
  : [Given] extends [never]
    ? SymbolTypes["fallback"]
    : Given & TensorType;

/** Whether `backward` replaces an argument's gradient, adds to it, or does not compute it. */
export type GradientRequest = "write" | "add" | "null";

/** The options of an executor's calls. */
export interface CallOptions {
  /** Whether dropout drops, and batch norm uses the batch and updates its states. */
  readonly training?: boolean;
}

/** The options of `bind`. `training` is the default of the calls. */
export interface BindOptions extends CallOptions {
  /** For every float argument but the labels ("write" unless given), or by name, where the rest get none. */
  readonly gradients?: GradientRequest | Readonly<Record<string, GradientRequest>>;
}

type Values<Tensor> = Readonly<Record<string, Tensor | number>>;
type Programs = Map<string, CompiledSymbol<TensorType>>;
type Tensors = Map<string, TensorType>;

const REQUESTS: readonly unknown[] = ["write", "add", "null"];

function release(programs: Programs): void {
  for (const program of programs.values()) program.dispose();
  programs.clear();
}

const collected = new FinalizationRegistry(release);

/** A symbol that is bound to tensors, which `bind` gives. It compiles once for each set of shapes. */
export class Executor<Tensor extends TensorType = TensorType> implements Disposable {
  readonly #graph: Survey;
  readonly #bound: Tensors;
  readonly #training: boolean;
  readonly #requests: GradientRequest | Map<string, GradientRequest>;
  readonly #programs: Programs = new Map();
  /** The variables that it made for auxiliary states. */
  readonly #own: TensorType[] = [];
  readonly #gradients: Tensors = new Map();
  #last: { values: Tensors; training: boolean; random: TensorType } | undefined;
  #isDisposed = false;

  constructor(
    graph: Survey,
    params: Readonly<Record<string, Tensor>> | undefined,
    options: BindOptions | undefined,
  ) {
    const { training, gradients = "write" } = checkOptions("bind", options, ["training", "gradients"]);
    const tensors = engine();
    this.#graph = graph;
    this.#training = readFlag("bind", "training", training, false);
    this.#requests = isRecord(gradients)
      ? readEntries("bind's gradients", gradients, "argument", namesWith(graph, "argument", "label"))
      : gradients;
    for (const request of this.#requests instanceof Map ? this.#requests.values() : [this.#requests]) {
      if (REQUESTS.includes(request)) continue;
      throw new ArgumentError(`bind: a gradient request is ${describe(request)}.`, {
        fix: 'Give "write", "add" or "null".',
      });
    }
    // A checkpoint still fits a symbol that was cut from its network, so other names are passed over.
    const used = isRecord(params)
      ? Object.fromEntries(Object.entries(params).filter(([name]) => graph.roles.has(name)))
      : params;
    this.#bound = this.#read("bind", used);
    for (const name of namesWith(graph, "auxiliary")) {
      const state = this.#bound.get(name);
      if (!state || tensors.isVariable(state) || tensors.isTracing) continue;
      this.#own.push(tensors.variable(state));
      this.#bound.set(name, this.#own[this.#own.length - 1]);
    }
    collected.register(this, this.#programs);
  }

  /** What it is bound to, with the auxiliary states as training has left them. */
  get params(): Record<string, Tensor> {
    this.#requireLive("params");
    const present = (tensor: TensorType): TensorType =>
      this.#own.includes(tensor) ? engine().snapshot(tensor) : tensor;
    return Object.fromEntries([...this.#bound].map(([name, tensor]) => [name, present(tensor) as Tensor]));
  }

  /** The latest gradients, and for requests of "add", their sum so far. */
  get gradients(): Record<string, Tensor> {
    return Object.fromEntries(this.#gradients) as Record<string, Tensor>;
  }

  /** The names that `forward` must be given. */
  listInputs(): string[] {
    return namesWith(this.#graph, "argument", "auxiliary").filter((name) => !this.#bound.has(name));
  }

  /** The names of what `forward` gives. */
  listOutputs(): string[] {
    return this.#graph.heads.map(outputName);
  }

  /** The outputs, in the order of `listOutputs`. An input may also stand in for something that is bound. */
  forward(inputs?: Values<Tensor>, options?: CallOptions): Tensor[] {
    const [all, training] = this.#prepare("forward", inputs, options);
    const tensors = engine();
    const graph = this.#graph;
    const values = this.#require("forward", all, false);
    this.#last = undefined;
    const isKept = !tensors.isTracing && this.#requests !== "null";
    const kept = isKept
      ? new Map([...all].map(([name, value]) => [name, tensors.snapshot(value)]))
      : undefined;
    const last = kept && { values: kept, training, random: tensors.randomState() };
    const outputs = this.#run(
      `forward ${training}`,
      [...values.values()],
      forwardPass(graph, [...values.keys()], training),
    );
    this.#last = last;
    return outputs;
  }

  /**
   * The gradients at the last `forward`: those of the loss layers, plus those of the other outputs, each weighted
   * by its output gradient. The default is ones.
   */
  backward(outputGradients?: readonly (Tensor | null)[]): Record<string, Tensor> {
    this.#requireLive("backward");
    if (engine().isTracing) {
      throw new StagingError("backward: it cannot follow a forward pass inside a compiled function.", {
        fix: "Call forwardBackward there, or take grad of forward or of loss.",
      });
    }
    if (!this.#last) {
      throw new ArgumentError("backward: there is no forward pass to go back through.", {
        fix: 'Call forward first, outside jit, on an executor whose gradients are not all "null".',
      });
    }
    const { values, training, random } = this.#last;
    return this.#differentiate("backward", values, training, outputGradients, random).gradients;
  }

  /** `forward` and `backward` as one compiled call, which computes the forward pass only once. */
  forwardBackward(
    inputs?: Values<Tensor>,
    options?: CallOptions & { readonly outputGradients?: readonly (Tensor | null)[] },
  ): { outputs: Tensor[]; gradients: Record<string, Tensor> } {
    const { outputGradients, ...mode } = checkOptions("forwardBackward", options, [
      "training",
      "outputGradients",
    ]);
    const [values, training] = this.#prepare("forwardBackward", inputs, mode);
    this.#last = undefined;
    return this.#differentiate("forwardBackward", values, training, outputGradients);
  }

  /** The scalar that the loss layers descend, for `grad` or an optimiser. */
  loss(inputs?: Values<Tensor>, options?: CallOptions): Tensor {
    const [all, training] = this.#prepare("loss", inputs, options);
    if (!this.#graph.nodes.some(({ applied }) => applied?.operator.loss)) {
      throw new ArgumentError("loss: this symbol has no loss layer.", {
        fix: "End it with one, such as SoftmaxOutput or MakeLoss, or compute a loss from the outputs of forward.",
      });
    }
    const values = this.#require("loss", all, true);
    return this.#run(
      `loss ${training}`,
      [...values.values()],
      lossPass(this.#graph, [...values.keys()], training),
    )[0];
  }

  /** Starts the sums of "add" requests again. */
  zeroGradients(): void {
    this.#gradients.clear();
  }

  /** Frees its compiled programs and its states now. The tensors that it was given, or gave, are left alone. */
  dispose(): void {
    this.#isDisposed = true;
    release(this.#programs);
    for (const state of this.#own.splice(0)) engine().free(state);
    this.#bound.clear();
    this.#gradients.clear();
    this.#last = undefined;
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #requireLive(caller: string): void {
    if (!this.#isDisposed) return;
    throw new ArgumentError(`${caller}: this executor has been disposed.`, { fix: "Bind the symbol again." });
  }

  #read(caller: string, given: Values<Tensor> | undefined): Tensors {
    const values: Tensors = new Map();
    for (const [name, value] of readEntries(caller, given, "argument", this.#graph.roles.keys())) {
      if (!engine().isTensor(value) && typeof value !== "number" && typeof value !== "boolean") {
        throw new ArgumentError(`${caller}: ${name} is ${describe(value)}.`, {
          fix: "Give a tensor or a variable.",
        });
      }
      values.set(name, engine().toTensor(value));
    }
    return values;
  }

  #prepare(
    caller: string,
    inputs: Values<Tensor> | undefined,
    options: CallOptions | undefined,
  ): [Tensors, boolean] {
    this.#requireLive(caller);
    const { training } = checkOptions(caller, options, ["training"]);
    return [
      new Map([...this.#bound, ...this.#read(caller, inputs)]),
      readFlag(caller, "training", training, this.#training),
    ];
  }

  /** The values that a pass reads, always in one order. */
  #require(caller: string, values: Tensors, withLabels: boolean): Tensors {
    const { roles } = this.#graph;
    const names = [...roles.keys()].filter((name) => withLabels || roles.get(name) !== "label");
    const missing = names.filter((name) => !values.has(name));
    if (missing.length === 0) return new Map(names.map((name) => [name, values.get(name) as TensorType]));
    throw new ArgumentError(`${caller}: there is no value for ${listNames(missing)}.`, {
      fix: `Give each by name, to bind or to ${caller === "backward" ? "forward" : caller}.`,
    });
  }

  /** A pass must not refer to the executor, or that could never be collected. */
  #run(key: string, inputs: readonly TensorType[], pass: Pass): Tensor[] {
    const program = this.#programs.get(key) ?? engine().compile(`symbol ${key.split(" ")[0]}`, pass);
    this.#programs.set(key, program);
    return program.call(inputs) as Tensor[];
  }

  #requestFor(name: string, { dtype }: TensorType): GradientRequest {
    const requests = this.#requests;
    if (!(requests instanceof Map))
      return isFloat(dtype) && this.#graph.roles.get(name) === "argument" ? requests : "null";
    const request = requests.get(name) ?? "null";
    if (request === "null" || isFloat(dtype)) return request;
    throw new DTypeError(`A gradient is asked for ${name}, which is ${dtype}.`, {
      fix: "Give it floats, or ask for none.",
    });
  }

  #differentiate(
    caller: string,
    all: Tensors,
    training: boolean,
    outputGradients: readonly (Tensor | null)[] | undefined,
    random?: TensorType,
  ): { outputs: Tensor[]; gradients: Record<string, Tensor> } {
    const tensors = engine();
    const { heads } = this.#graph;
    const values = this.#require(caller, all, true);
    const requests = [...values].map(([name, value]) => this.#requestFor(name, value));
    const chosen = [...requests.keys()].filter((at) => requests[at] !== "null");
    if (chosen.length === 0) {
      throw new ArgumentError(`${caller}: no gradient is asked for.`, {
        fix: "Name some in bind's option gradients.",
      });
    }
    if (tensors.isTracing && requests.includes("add")) {
      throw new StagingError(`${caller}: a compiled function cannot add to an executor's gradients.`, {
        fix: 'Ask for "write", and add the results to variables of your own.',
      });
    }
    const seeds = outputGradients ?? heads.map(() => tensors.toTensor(1));
    const isSeed = (seed: unknown): boolean => seed === null || tensors.isTensor(seed);
    if (!Array.isArray(seeds) || seeds.length !== heads.length || ![...seeds].every(isSeed)) {
      throw new ArgumentError(`${caller}: it needs ${heads.length} output gradients, in an array.`, {
        fix: `Give a tensor or null for each of ${listNames(heads.map(outputName))}.`,
      });
    }
    const names = [...values.keys()];
    const weights = (seeds as (TensorType | null)[]).filter((seed) => seed !== null);
    const seeded = [...heads.keys()].filter((at) => seeds[at] !== null);
    const pass = gradientPass(this.#graph, names, training, chosen, seeded, random !== undefined);
    const key = `${caller} ${training} ${chosen.join()} ${seeded.join()}`;
    const results = this.#run(key, [...values.values(), ...weights, ...(random ? [random] : [])], pass);
    const gradients = chosen.map((position, at): [string, TensorType] => {
      const before = requests[position] === "add" ? this.#gradients.get(names[position]) : undefined;
      return [names[position], before ? add(before, results[at]) : results[at]];
    });
    if (!tensors.isTracing) for (const [name, gradient] of gradients) this.#gradients.set(name, gradient);
    return {
      outputs: results.slice(chosen.length),
      gradients: Object.fromEntries(gradients) as Record<string, Tensor>,
    };
  }
}

allow(Executor);
