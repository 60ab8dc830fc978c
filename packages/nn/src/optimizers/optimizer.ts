// What all optimisers share: finding the parameters, accumulation, clipping, groups and the learning rate.
// A subclass gives only the rule that updates a parameter.
import { ArgumentError, checkOptions, describe } from "@weft/core/internal";
import {
  add,
  cond,
  currentBackend,
  divide,
  gradients,
  greaterEqual,
  isTensor,
  isVariable,
  multiply,
  type Operand,
  type Tensor,
  type Variable,
} from "@weft/tensor";
import { apply, isTracing, plain, snapshot, weaken } from "@weft/tensor/internal";
import { checkCount, checkNumber } from "../arguments.ts";
import { isFrozen, isParameter, parametersIn, type ParameterTree } from "../modules/parameters.ts";
import { read } from "../tracked.ts";
import { checkGradients, clipByGlobalNorm, clipByValue, type Gradients } from "./gradients.ts";
import type { Schedule } from "./schedules.ts";
import { GRADIENT_SUM, OptimizerState } from "./state.ts";

/** A number, a scalar variable, or a function of the number of updates so far. */
export type LearningRate = Operand | Schedule;

/** Parameters that have settings of their own. What a group leaves out is the optimiser's. */
export type GroupOptions<Settings> = Partial<Settings> & {
  readonly parameters: ParameterTree;
  readonly lr?: LearningRate;
  /** Multiplies the learning rate, so that a group follows the optimiser's schedule at another height. */
  readonly lrScale?: number;
};

/** The options of every optimiser, with the settings of its own rule. */
export type OptimizerOptions<Settings = object> = Partial<Settings> & {
  readonly lr: LearningRate;
  readonly groups?: readonly GroupOptions<Settings>[];
  /** Scales the gradients down together, so that their global norm is at most this. */
  readonly clipNorm?: number;
  /** Limits each element of a gradient to this magnitude. */
  readonly clipValue?: number;
  /** Updates at every so-many calls, with the mean of their gradients. */
  readonly accumulate?: number;
};

/** What can still be changed about a group of parameters. */
export interface ParameterGroup {
  /** Unset, it is the optimiser's. */
  lr: LearningRate | undefined;
}

/** What an update rule works with. `step` is 1 at the first update. */
export type Update<Settings> = Readonly<Settings> & { readonly lr: Operand; readonly step: Operand };

interface Group<Settings> {
  readonly rate: ParameterGroup;
  readonly lrScale: number;
  readonly settings: Settings;
}

/** How checkpoints and the built-in rules reach an optimiser's variables. */
export let stateOf: (optimizer: Optimizer) => OptimizerState;

/** Updates parameters from their gradients. A subclass gives only the rule, in `update`. */
export abstract class Optimizer<Settings extends object = object> {
  /** Names the rule in errors and checkpoints. It is the class's name, unless the constructor is given one. */
  readonly kind: string;
  /** It may be changed at any time, also between calls of a compiled step. */
  lr: LearningRate;
  /** In the order of the `groups` option. */
  readonly groups: readonly ParameterGroup[];

  readonly #state = new OptimizerState();
  readonly #ungrouped: Group<Settings>;
  readonly #groupOf = new Map<Variable, Group<Settings>>();
  readonly #clipNorm: number | undefined;
  readonly #clipValue: number | undefined;
  readonly #accumulate: number;

  static {
    stateOf = (optimizer) => optimizer.#state;
  }

  /** `defaults` declares the rule's own settings, which the options and each group may then override. */
  constructor(
    options: OptimizerOptions<Settings>,
    defaults = {} as Settings,
    kind: string = new.target.name,
  ) {
    const own = Object.keys(defaults);
    const known = ["lr", ...own, "groups", "clipNorm", "clipValue", "accumulate"];
    const { lr, groups = [], clipNorm, clipValue, accumulate = 1 } = checkOptions(kind, options, known);
    this.kind = kind;
    this.lr = typeof lr === "function" ? lr : checkRate(kind, lr);
    this.#clipNorm = clipNorm === undefined ? undefined : checkNumber(kind, "clipNorm", clipNorm, "positive");
    this.#clipValue =
      clipValue === undefined ? undefined : checkNumber(kind, "clipValue", clipValue, "positive");
    this.#accumulate = checkCount(kind, "accumulate", accumulate);
    this.#ungrouped = { rate: { lr: undefined }, lrScale: 1, settings: this.#override(defaults, options) };
    if (!Array.isArray(groups)) {
      throw new ArgumentError(`${kind}: groups must be an array, but it is ${describe(groups)}.`);
    }
    this.groups = Object.freeze(groups.map((group, at) => this.#addGroup(`${kind}: group ${at}`, group)));
  }

  /** Updates the parameters of one group, given their gradients, by assigning to them and to their state. */
  protected abstract update(grads: Gradients, settings: Update<Settings>): void;

  /** Throws if settings are out of range. The constructor calls it for the optimiser and for each group. */
  protected checkSettings?(settings: Settings): void;

  /** A variable that belongs to a parameter, made at its first use. A number fills the parameter's shape. */
  protected state(parameter: Variable, name: string, initial: Operand = 0): Variable {
    if (!isVariable(parameter) || typeof name !== "string" || !/^\w+$/.test(name)) {
      throw new ArgumentError(`${this.kind}: state takes a parameter, and a name of letters and digits.`);
    }
    return this.#state.use(parameter, name, initial);
  }

  /** How many updates there have been, as an int32 scalar. */
  get steps(): Tensor {
    return snapshot(this.#state.counters.steps);
  }

  /** The learning rate of the next update, for parameters that are in no group. */
  currentLr(): Operand {
    return this.#rateOf(this.#ungrouped, this.#stepsAsNumber());
  }

  /** Takes one step against the gradient of `loss`, and returns the loss from before the step. */
  minimize(loss: () => Operand, parameters: ParameterTree): Tensor {
    if (typeof loss !== "function") {
      throw new ArgumentError(
        `minimize: expected a function that computes the loss, but got ${describe(loss)}.`,
        {
          fix: "Write optimizer.minimize(() => loss(...), parameters).",
        },
      );
    }
    const trainable = [...parametersIn("minimize", parameters).keys()].filter((found) => !isFrozen(found));
    if (trainable.length === 0) {
      throw new ArgumentError("minimize: there is no parameter to train.", {
        fix: "Pass float variables that are not all frozen. A module shows only those in its public fields.",
      });
    }
    const { value, grads } = gradients(loss, trainable);
    this.apply(grads);
    return value;
  }

  /** Takes one step with gradients such as `gradients` gives. Frozen parameters and buffers are passed over. */
  apply(grads: ReadonlyMap<Variable, Operand>): void {
    const trainable = trainableOf(grads);
    if (this.#accumulate === 1) return this.#step(trainable);

    const { pending } = this.#state.counters;
    const sums = new Map<Variable, Variable>();
    for (const [parameter, grad] of trainable) {
      const sum = this.#state.use(parameter, GRADIENT_SUM, 0);
      sum.assign(add(sum, grad));
      sums.set(parameter, sum);
    }
    // As a number, an eager count stays in JavaScript, where `cond` can read it on any backend.
    const count = add(asNumber(pending), 1);
    pending.assign(count);
    const stepWithMean = (): void => {
      this.#step(new Map([...sums].map(([parameter, sum]) => [parameter, divide(sum, asNumber(pending))])));
      for (const sum of [...sums.values(), pending]) sum.assign(0);
    };
    cond(greaterEqual(count, this.#accumulate), stepWithMean, () => undefined);
  }

  #step(grads: Gradients): void {
    if (this.#clipValue !== undefined) grads = clipByValue(grads, this.#clipValue);
    if (this.#clipNorm !== undefined) grads = clipByGlobalNorm(grads, this.#clipNorm);
    const grouped = new Map<Group<Settings>, Map<Variable, Tensor>>();
    for (const [parameter, grad] of grads) {
      const group = this.#groupOf.get(parameter) ?? this.#ungrouped;
      grouped.set(group, (grouped.get(group) ?? new Map<Variable, Tensor>()).set(parameter, grad));
    }
    // Every rate is checked before anything changes.
    const before = this.#stepsAsNumber();
    const updates = [...grouped].map(([group, grads]) => ({ group, grads, lr: this.#rateOf(group, before) }));
    this.#state.founders ??= new Set(grads.keys());
    const { steps } = this.#state.counters;
    steps.assign(add(steps, 1));
    const step = this.#stepsAsNumber();
    for (const { group, grads, lr } of updates) this.update(grads, { ...group.settings, lr, step });
  }

  /** A schedule is the user's code, so it gets a plain number wherever there can be one. */
  #stepsAsNumber(): Operand {
    const { steps } = this.#state.counters;
    return isTracing() || !currentBackend().capabilities.synchronous ? asNumber(steps) : steps.item();
  }

  #rateOf({ rate, lrScale }: Group<Settings>, steps: Operand): Operand {
    const given = read(rate, "lr") ?? read(this, "lr");
    const lr = checkRate(this.kind, typeof given === "function" ? given(steps) : given);
    // A rate acts as a number whatever holds it, so it gives the same bits once a checkpoint has made it one.
    return isTensor(lr) ? multiply(asNumber(lr, false), lrScale) : lr * lrScale;
  }

  #addGroup(name: string, options: GroupOptions<Settings>): ParameterGroup {
    const inherited = this.#ungrouped.settings;
    checkOptions(name, options, ["parameters", "lr", "lrScale", ...Object.keys(inherited)]);
    const { parameters, lr, lrScale = 1 } = options;
    const group = {
      rate: Object.seal({ lr: lr === undefined || typeof lr === "function" ? lr : checkRate(name, lr) }),
      lrScale: checkNumber(name, "lrScale", lrScale, "non-negative"),
      settings: this.#override(inherited, options),
    };
    for (const [parameter, [path]] of parametersIn(name, parameters)) {
      if (this.#groupOf.has(parameter)) {
        throw new ArgumentError(`${name}: the parameter at "${path}" is in an earlier group too.`, {
          fix: "Put each parameter in one group at most.",
        });
      }
      this.#groupOf.set(parameter, group);
    }
    return group.rate;
  }

  #override(inherited: Settings, options: Partial<Settings>): Settings {
    const keys = Object.keys(inherited) as (keyof Settings)[];
    const settings = Object.fromEntries(
      keys.map((key) => [key, plain(options[key] ?? inherited[key])]),
    ) as Settings;
    this.checkSettings?.(settings);
    return settings;
  }
}

/** Whether a rate is a value that only the optimiser holds, and so is part of its state. */
export function isPlainRate(lr: LearningRate | undefined): lr is Operand {
  return lr !== undefined && typeof lr !== "function" && !isVariable(lr);
}

/** A scalar as a traced JavaScript number, so that arithmetic on it never wraps. Unlike `cast`, it suits any backend. */
export function asNumber(scalar: Tensor, isWhole = true): Tensor {
  return weaken(apply({ op: "cast", dtype: "float64" }, [scalar]), isWhole);
}

function checkRate(caller: string, lr: Operand): Operand {
  return isTensor(lr) && lr.shape.length === 0 ? lr : checkNumber(caller, "lr", lr, "non-negative");
}

function trainableOf(grads: ReadonlyMap<Variable, Operand>): Gradients {
  const trainable = new Map<Variable, Tensor>();
  for (const [parameter, grad] of checkGradients("apply", grads)) {
    if (isParameter(parameter) && !isFrozen(parameter)) trainable.set(parameter, grad);
  }
  return trainable;
}
