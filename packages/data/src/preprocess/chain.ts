// `preprocess`: from a string of ops with `|` between them to a function on examples.
import {
  ArgumentError,
  checkInteger,
  checkOptions,
  type Container,
  describe,
  isRecord,
  WeftError,
} from "@weft/core/internal";
import { lookup, parseChain } from "@weft/registry";
import { tensor, type Tensor } from "@weft/tensor";
import { blame } from "../blame.ts";
import { checkOptionalInteger } from "../datasets/arguments.ts";
import { offerLoans, settle } from "../datasets/lending.ts";
import type { Jpeg } from "../images/jpeg/file.ts";
import { below, randomStream } from "./draws.ts";
import { type Example, leavesOf, withTensors } from "./example.ts";
import { isOwnOp, OP_PREFIX, type OpContext, type PreprocessOp } from "./op.ts";
import { deferringForm, filesIn } from "./pictures.ts";

/** The options of `preprocess`. */
export interface PreprocessOptions {
  /** For the random ops. The default is 0. */
  readonly seed?: number;
  /** Where the ops are looked up. */
  readonly container?: Container;
}

/** Which example this is. The random ops' draws depend on the three numbers, and on nothing that ran before. */
export interface ExamplePlace {
  readonly seed?: number;
  /** Its position in its source. If neither it nor `seed` is given, calls are counted. */
  readonly index?: number;
  readonly epoch?: number;
  /** What errors call it. The default is its `path`. */
  readonly name?: string;
}

/** `Result` says what the chain leaves in an example, which no type checker can read from a string. */
export type Preprocessor<Result = Record<string, Tensor>> = (
  example: object,
  context?: ExamplePlace | number,
) => Promise<Result>;

/** Builds a chain such as `"decode|resize(224)|value_range(-1, 1)"`. Its ops and arguments are checked now. */
export function preprocess<Result = Record<string, Tensor>>(
  chain: string,
  options?: PreprocessOptions,
): Preprocessor<Result> {
  const { seed = 0, container } = checkOptions("preprocess", options, ["seed", "container"]);
  checkInteger("preprocess", "the seed", seed);
  const calls = parseChain(chain);
  const made = calls.map((call) => {
    const create = lookup(call, {}, { prefix: OP_PREFIX, container });
    try {
      return checkedOp(create());
    } catch (error) {
      throw located(error, call.name);
    }
  });
  const ops = made.map((op, at) => (deferringForm(made[at + 1]) && deferringForm(op)) ?? op);
  let count = 0;
  const prepare = async (given: object, context?: ExamplePlace | number): Promise<Example> => {
    // An array's `map` passes the index.
    const place = typeof context === "number" ? { index: context } : (context ?? {});
    const { index, epoch, own } = readPlace(place, () => count++);
    let example = withTensors(checkedExample(given, "preprocess: the example is")) as Example;
    const name = place.name ?? example.path;
    const placeOf = (step: number): string =>
      typeof name === "string" ? `${name}: ${calls[step].name}` : calls[step].name;
    // A file is decoded when its pixels are needed, but its damage is the fault of the op that took it.
    const files = new Map<Jpeg, number>();
    const checkFiles = async (): Promise<void> => {
      for (const [file, step] of files) {
        if (file.isSound) continue;
        await file.decoded().catch((error: unknown) => Promise.reject(located(error, placeOf(step))));
      }
    };
    for (const [step, op] of ops.entries()) {
      try {
        const result = await op(example, contextFor([seed, own, index, step], epoch));
        example = checkedExample(result, "the op returned");
      } catch (error) {
        await checkFiles();
        throw located(error, placeOf(step));
      }
      if (op !== made[step]) for (const file of filesIn(example)) files.set(file, files.get(file) ?? step);
      else if (files.size > 0) await checkFiles();
    }
    return withTensors(example) as Example;
  };
  if (made.every(isOwnOp)) {
    offerLoans(prepare, async (given, context, accounts) => {
      const result = await prepare(given, context);
      settle(accounts, leavesOf(given), leavesOf(result));
      return result;
    });
  }
  return prepare as Preprocessor<Result>;
}

function readPlace(place: ExamplePlace, next: () => number): { own: number; index: number; epoch?: number } {
  const { seed, index, epoch } = checkOptions("preprocess", place, ["seed", "index", "epoch", "name"]);
  return {
    own: checkInteger("preprocess", "the example's seed", seed ?? 0),
    index: checkInteger("preprocess", "the example's index", index ?? (seed === undefined ? next() : 0)),
    epoch: checkOptionalInteger("preprocess", "the epoch", epoch, 0),
  };
}

function contextFor(seeds: readonly number[], epoch: number | undefined): OpContext {
  let stream: (() => number) | undefined;
  return {
    epoch,
    random: () => (stream ??= randomStream([...seeds, 0, epoch ?? 0]))(),
    get key(): Tensor {
      const random = randomStream([...seeds, 1, epoch ?? 0]);
      return tensor(Uint32Array.of(below(2 ** 32, random), below(2 ** 32, random)));
    },
    lastingRandom: (...numbers) => randomStream([...seeds, 2, ...numbers]),
  };
}

function checkedOp(made: unknown): PreprocessOp {
  if (typeof made === "function") return made as PreprocessOp;
  throw new ArgumentError(`its entry made ${describe(made)}, which is not an op.`, {
    fix: "Register a function that takes the arguments and returns (example) => example.",
  });
}

function checkedExample(value: unknown, role: string): Example {
  if (isRecord(value)) return value;
  throw new ArgumentError(`${role} ${describe(value)}, and not a plain object.`, {
    fix: "An example looks like { image: bytes, label: 3 }.",
  });
}

const locatedErrors = new WeakSet<Error>();

/** Puts the place in front of one of Weft's errors, whose class stays. A user's own error is left as it is. */
function located(error: unknown, place: string): unknown {
  if (!(error instanceof WeftError) || locatedErrors.has(error)) return error;
  locatedErrors.add(error);
  if (![":", " "].some((next) => error.message.startsWith(place + next))) blame(error, place);
  return error;
}
