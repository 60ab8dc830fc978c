// Learning rates as functions of the step. In a compiled function the step is the optimiser's own counter, so
// a schedule is part of the graph, and never a reason to trace again.
import { allow, ArgumentError, checkOptions } from "@weft/core/internal";
import {
  add,
  cos,
  divide,
  floor,
  isTensor,
  less,
  maximum,
  minimum,
  multiply,
  type Operand,
  pow,
  subtract,
  where,
} from "@weft/tensor";
import { outsideTrace, plain } from "@weft/tensor/internal";
import { checkCount, checkFlag, checkNumber } from "../arguments.ts";

/** The learning rate, given how many updates there have been. */
export type Schedule = (step: Operand) => Operand;

/** The options of every schedule with a warm-up. */
export interface ScheduleOptions {
  /** The highest rate. */
  readonly lr: number;
  /** How many updates climb evenly to `lr` first. */
  readonly warmup?: number;
}

/** The options of `linearDecay` and `cosineDecay`. */
export interface DecayOptions extends ScheduleOptions {
  /** The step at which the rate reaches `end`, and stays. The warm-up counts towards it. */
  readonly steps: number;
  /** The last rate: 0 unless given. */
  readonly end?: number;
}

/** A plain step gives a plain rate, for a log or a plot. */
function schedule(formula: Schedule): Schedule {
  return allow((step) => (isTensor(step) ? formula(step) : outsideTrace(() => plain(formula(step)))));
}

/** `after` is given the steps since the warm-up ended. */
function warmingUp(name: string, { lr, warmup = 0 }: ScheduleOptions, after: Schedule): Schedule {
  checkNumber(name, "lr", lr, "non-negative");
  if (checkCount(name, "warmup", warmup, 0) === 0) return schedule(after);
  return schedule((step) =>
    where(less(step, warmup), multiply(add(step, 1), lr / warmup), after(maximum(subtract(step, warmup), 0))),
  );
}

/** `remaining` falls from 1 to 0 as its argument rises from 0 to 1. */
function decay(name: string, options: DecayOptions, remaining: (progress: Operand) => Operand): Schedule {
  const { lr, steps, warmup = 0, end = 0 } = checkOptions(name, options, ["lr", "steps", "warmup", "end"]);
  checkNumber(name, "end", end, "non-negative");
  if (checkCount(name, "steps", steps) <= checkCount(name, "warmup", warmup, 0)) {
    throw new ArgumentError(
      `${name}: a warm-up of ${warmup} leaves none of the ${steps} steps to decay in.`,
      {
        fix: "Give the whole run's length as steps.",
      },
    );
  }
  return warmingUp(name, options, (step) =>
    add(multiply(remaining(minimum(divide(step, steps - warmup), 1)), lr - end), end),
  );
}

/** A rate that stays at `lr` after its warm-up. */
export function constantRate(options: ScheduleOptions): Schedule {
  const given = checkOptions("constantRate", options, ["lr", "warmup"]);
  return warmingUp("constantRate", given, () => given.lr);
}

/** Falls from `lr` to `end` in a straight line. */
export function linearDecay(options: DecayOptions): Schedule {
  return decay("linearDecay", options, (progress) => subtract(1, progress));
}

/** Falls from `lr` to `end` along half a cosine wave. */
export function cosineDecay(options: DecayOptions): Schedule {
  return decay("cosineDecay", options, (progress) => multiply(add(cos(multiply(progress, Math.PI)), 1), 0.5));
}

/** The options of `exponentialDecay`. */
export interface ExponentialDecayOptions extends ScheduleOptions {
  /** What the rate is multiplied by in `every` steps. */
  readonly factor: number;
  /** 1 unless given. */
  readonly every?: number;
  /** Whether it drops at once every so many steps, instead of a little at each. */
  readonly staircase?: boolean;
}

/** A rate that is multiplied by `factor` in `every` steps. */
export function exponentialDecay(options: ExponentialDecayOptions): Schedule {
  const name = "exponentialDecay";
  const given = checkOptions(name, options, ["lr", "warmup", "factor", "every", "staircase"]);
  const factor = checkNumber(name, "factor", given.factor, "positive");
  const every = checkCount(name, "every", given.every ?? 1);
  const staircase = checkFlag(name, "staircase", given.staircase);
  return warmingUp(name, given, (step) => {
    const periods = divide(step, every);
    return multiply(pow(factor, staircase ? floor(periods) : periods), given.lr);
  });
}

/** The options of `piecewiseConstant`. */
export interface PiecewiseOptions {
  /** The steps, in rising order, at which the next rate takes over. */
  readonly boundaries: readonly number[];
  /** One more than the boundaries. */
  readonly rates: readonly number[];
}

/** A rate that takes the next value at each boundary. */
export function piecewiseConstant(options: PiecewiseOptions): Schedule {
  const name = "piecewiseConstant";
  const given = checkOptions(name, options, ["boundaries", "rates"]);
  const areLists = Array.isArray(given.boundaries) && Array.isArray(given.rates);
  if (!areLists || given.rates.length !== given.boundaries.length + 1) {
    throw new ArgumentError(`${name}: expected an array of boundaries, and one of rates that is one longer.`);
  }
  const rates = given.rates.map((rate) => checkNumber(name, "a rate", rate, "non-negative"));
  const boundaries = given.boundaries.map((boundary, at) =>
    checkCount(name, `boundary ${at}`, boundary, at === 0 ? 1 : given.boundaries[at - 1] + 1),
  );
  return schedule((step) =>
    boundaries.reduce<Operand>(
      (rate, boundary, at) => where(less(step, boundary), rate, rates[at + 1]),
      rates[0],
    ),
  );
}
