// Maps a function over an axis of its arguments, as one computation on the whole batch.
import { ArgumentError, DYNAMIC, formatShape, ShapeError } from "@weft/core";
import { batch } from "@weft/graph/internal";
import { readAxis, readOptions } from "../ops/arguments.ts";
import * as p from "../ops/primitives.ts";
import {
  apply,
  flatten,
  isTensor,
  isWeak,
  refuse,
  snapshot,
  stackedList,
  type Structure,
  type Tensor,
  trace,
  type Traced,
  unflatten,
  type Variable,
} from "../runtime/index.ts";
import { unwrap } from "../runtime/tensor.ts";
import { isOperand } from "../runtime/tree.ts";
import { alongside, asOp, derived, traceable } from "./arguments.ts";
import { type Stream, streamsOf } from "./draws.ts";
import { evaluateApart } from "./recording.ts";
import type { Loosened, Tensors } from "./types.ts";

/** An axis, null for a value that all examples share, or a tree of these. Each covers all that lies below it. */
export type MappedAxes =
  | number
  | null
  | readonly MappedAxes[]
  | ReadonlyMap<unknown, MappedAxes>
  | { readonly [key: string]: MappedAxes };

/** The options of `vmap`. */
export interface VmapOptions {
  /** Where the examples lie in the arguments: one axis for all, or an array with an entry for each. The default is 0. */
  readonly inAxes?: MappedAxes;
  /** Where they lie in the result. The default is 0. */
  readonly outAxes?: MappedAxes;
}

function isAxis(value: unknown): boolean {
  return value === null || isOperand(value);
}

/** One argument, with its mapped tensors' examples along their first axis. */
interface MappedArgument {
  readonly batches: readonly Tensor[];
  withExamples(examples: readonly Tensor[]): unknown;
}

function mapArgument(given: unknown, axes: unknown, position: number): MappedArgument {
  if (axes === null) return { batches: [], withExamples: () => given };
  const isNumber = (value: unknown): boolean => (isTensor(value) ? isWeak(value) : typeof value === "number");
  const argument = stackedList(given) ?? given;
  if (
    ArrayBuffer.isView(argument) ||
    (Array.isArray(argument) && isAxis(axes) && argument.flat(Infinity).some(isNumber))
  ) {
    throw new ArgumentError(`vmap: argument ${position + 1} is an array of numbers, not a tensor.`, {
      fix: "To map over it, pass tensor(array). To share it, give it null in inAxes.",
    });
  }
  const { leaves, structure } = flatten(argument, isTensor);
  const leafAxes = alongside("vmap", `inAxes[${position}]`, structure, axes, isAxis);
  const mapped = [...leaves.keys()].filter((at) => leafAxes[at] !== null && !isWeak(leaves[at]));
  const batches = mapped.map((at) => {
    if (leaves[at].shape.length === 0) {
      throw new ShapeError(`vmap: argument ${position + 1} holds a scalar, which has no axis to map over.`, {
        fix: "Give it null in inAxes, to share it between the examples.",
      });
    }
    return asOp("vmap", () => p.moveAxis(snapshot(leaves[at]), readAxis(leafAxes[at], leaves[at].shape), 0));
  });
  const withExamples = (examples: readonly Tensor[]): unknown => {
    const filled = leaves.slice();
    mapped.forEach((at, slot) => (filled[at] = examples[slot]));
    return unflatten(structure, filled);
  };
  return { batches, withExamples: mapped.length > 0 ? withExamples : () => given };
}

function mapArguments(args: readonly unknown[], inAxes: unknown): MappedArgument[] {
  if (isAxis(inAxes)) return args.map((arg, at) => mapArgument(arg, inAxes, at));
  if (Array.isArray(inAxes) && inAxes.length === args.length)
    return args.map((arg, at) => mapArgument(arg, inAxes[at], at));
  throw new ArgumentError(
    `vmap: inAxes must be one axis, or an array with an entry for each of the ${args.length} arguments.`,
    {
      fix: "Write null for an argument that is not mapped, as in { inAxes: [null, 0] }.",
    },
  );
}

/** The batches with one length: a fixed one if any has one, which the run-time ones are checked against. */
function withOneSize(batches: readonly Tensor[]): Tensor[] {
  if (batches.length === 0) {
    throw new ArgumentError("vmap: there is no tensor to map over.", {
      fix: "Pass at least one tensor whose entry in inAxes is not null.",
    });
  }
  const model = batches.find(({ shape }) => shape[0] !== DYNAMIC) ?? batches[0];
  const [size] = model.shape;
  return batches.map((tensor) => {
    if (tensor === model || (size !== DYNAMIC && tensor.shape[0] === size)) return tensor;
    if (tensor.shape[0] !== DYNAMIC) {
      throw new ShapeError(`vmap: the mapped axes have the sizes ${size} and ${tensor.shape[0]}.`, {
        fix: "Map over axes of one size, and give null in inAxes to what the examples share.",
      });
    }
    return apply(
      { op: "broadcast", shape: tensor.shape.with(0, size) },
      size === DYNAMIC ? [tensor, apply({ op: "length" }, [model])] : [tensor],
    );
  });
}

/** Whether a variable was made by the function that has just been traced. It ends with its example. */
function isLocal(variable: Variable): boolean {
  return unwrap(variable).current?.block?.isOpen === false;
}

/** Runs a recorded function on the batches. Its writes are made once, so the examples must agree on them. */
function runBatched(
  traced: Traced,
  batches: readonly Tensor[],
): { results: Tensor[]; batched: readonly boolean[]; writes: Tensor[] } {
  const streams = streamsOf(traced, p.extent(batches[0], 0));
  const inputs = [...batches, ...traced.captures];
  const params = [...batches.keys()];
  for (const { capture, examples } of streams) {
    inputs[batches.length + capture] = examples;
    params.push(batches.length + capture);
  }
  const { region, batched } = batch(traced.region, { size: batches[0].shape[0], params });

  const count = traced.outputs.length;
  const streamAt = (write: number): Stream | undefined => streams.find((stream) => stream.write === write);
  traced.written.forEach((target, at) => {
    if (!batched[count + at] || streamAt(at) || (target && isLocal(target))) return;
    throw refuse(
      `vmap: the function writes ${target ? `a variable of the shape ${formatShape(target.shape)}` : "outside state"} with a value that differs between examples.`,
      "Return the value, and combine the examples' values after vmap.",
    );
  });
  const results = evaluateApart(region, inputs);
  const writes = results
    .slice(count)
    .map((write, at) => (batched[count + at] ? streamAt(at)?.next : undefined) ?? write);
  return { results, batched, writes };
}

function placeOutput(result: Tensor, isBatched: boolean, axis: unknown, model: Tensor): Tensor {
  if (axis !== null) {
    const stacked = isBatched ? result : p.broadcast(result, [model.shape[0], ...result.shape], model);
    return p.moveAxis(stacked, 0, readAxis(axis, stacked.shape));
  }
  if (!isBatched) return result;
  throw new ArgumentError("vmap: outAxes is null for a result that differs between examples.", {
    fix: "Give it an axis.",
  });
}

/** `f` for every example along an axis. Numbers, and whatever is no tensor, are shared by all. */
export function vmap<Given extends unknown[], Result>(
  f: (...args: Given) => Result,
  options?: VmapOptions,
): (...args: Loosened<Given>) => Tensors<Result> {
  const call = traceable("vmap", f);
  const { inAxes = 0, outAxes = 0 } = asOp("vmap", () => readOptions(options, ["inAxes", "outAxes"]));
  return derived("vmap", f, function (this: unknown, ...args: Loosened<Given>) {
    const mapped = mapArguments(args, inAxes);
    const batches = withOneSize(mapped.flatMap((argument) => argument.batches));
    const [model] = batches;

    let structure: Structure = { kind: "leaf" };
    // Numbers that examples return become a tensor as they do elsewhere, unless the batch is more precise.
    const numberType = batches.some(({ dtype }) => dtype === "float64") ? "float64" : "float32";
    const traced = trace(
      (params) => {
        const examples = params.slice();
        const result = flatten(
          call.apply(
            this,
            mapped.map((argument) =>
              argument.withExamples(examples.splice(0, argument.batches.length)),
            ) as Given,
          ),
          (value) => isOperand(value) || typeof value === "boolean",
        );
        structure = result.structure;
        return result.leaves;
      },
      batches.map(({ dtype, shape }) => ({ dtype, shape: shape.slice(1) })),
    );
    const axes = alongside("vmap", "outAxes", structure, outAxes, isAxis);
    const { results, batched, writes } = runBatched(traced, batches);
    const outputs = traced.outputs.map((output, at) => {
      const result =
        isWeak(output) && output.dtype !== "bool" ? p.cast(results[at], numberType) : results[at];
      return asOp("vmap", () => placeOutput(result, batched[at], axes[at], model));
    });
    traced.commit(
      writes,
      (variable) => isLocal(variable) && batched[outputs.length + traced.written.indexOf(variable)],
    );
    return unflatten(structure, outputs) as Tensors<Result>;
  });
}
