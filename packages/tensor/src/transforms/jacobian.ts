// Whole Jacobians: forward or reverse mode, batched over the unit vectors.
import {
  describe,
  DTypeError,
  formatShape,
  isDynamic,
  isFloat,
  type Region,
  ShapeError,
  sizeOf,
} from "@weft/core/internal";
import { batch, forwardMode, splitReverseMode, withoutPrints } from "@weft/graph/internal";
import { readChoice, readOptions } from "../ops/arguments.ts";
import * as p from "../ops/primitives.ts";
import { evaluate, type Operand, type Tensor, unflatten } from "../runtime/index.ts";
import { asOp, derived, differentiable, traceable } from "./arguments.ts";
import { Recording } from "./recording.ts";
import type { Loosened, Nested } from "./types.ts";

const MODES = ["reverse", "forward"] as const;
type Mode = (typeof MODES)[number];

/** The options of `jacobian`. */
export interface JacobianOptions {
  /** Left out, the cheaper one: reverse for fewer outputs than inputs, and else forward. */
  readonly mode?: Mode;
}

function countOf(tensors: readonly Tensor[]): number {
  return tensors.reduce((sum: number, { shape }) => sum + sizeOf(shape), 0);
}

/** The unit vectors of all the tensors' elements together: for each tensor, its part of them, one to a row. */
function unitVectors(tensors: readonly Tensor[]): Tensor[] {
  const count = countOf(tensors);
  const rows = p.reshape(p.iota(count), [count, 1]);
  let offset = 0;
  return tensors.map(({ dtype, shape }) => {
    const columns = p.add(p.iota(sizeOf(shape)), offset);
    offset += sizeOf(shape);
    return p.reshape(p.cast(p.eq(rows, columns), dtype), [count, ...shape]);
  });
}

/**
 * Applies a region that is linear in its last params to each unit vector of `along`. Entry `[i][j]` is the i-th
 * result over the elements of `along[j]`, with their axes first.
 */
function overUnitVectors(
  region: Region,
  along: readonly Tensor[],
  run: (region: Region, vectors: Tensor[]) => Tensor[],
): Tensor[][] {
  const size = countOf(along);
  const params = [...region.params.keys()].slice(-along.length);
  const { region: batched, batched: varies } = batch(region, { size, params });
  return run(batched, unitVectors(along)).map((result, at) => {
    const rows = varies[at] ? result : p.broadcast(result, [size, ...result.shape]);
    let offset = 0;
    return along.map(({ shape }) => {
      const part = p.narrow(rows, 0, offset, sizeOf(shape));
      offset += sizeOf(shape);
      return p.reshape(part, [...shape, ...rows.shape.slice(1)]);
    });
  });
}

/** Entry `[output][input]`. */
function reverseBlocks(recording: Recording, inputs: readonly Tensor[]): Tensor[][] {
  const { forward, backward } = splitReverseMode(recording.traced.region, recording.select());
  const { outputs, added: residuals } = recording.run(forward);
  const byInput = overUnitVectors(backward, outputs, (region, vectors) =>
    evaluate(region, [...residuals, ...vectors]),
  );
  return outputs.map((_, output) => inputs.map((_input, input) => byInput[input][output]));
}

function forwardBlocks(recording: Recording, inputs: readonly Tensor[]): Tensor[][] {
  const { region, outputs } = recording.traced;
  const quiet = withoutPrints(region);
  // Prints and writes happen once, not once for each unit vector.
  if (quiet !== region || region.results.length > outputs.length) recording.run(region);
  const both = forwardMode(quiet, recording.select());
  const tangents = { ...both, results: both.results.slice(region.results.length) };
  return overUnitVectors(tangents, inputs, (batched, vectors) => recording.evaluate(batched, vectors)).map(
    (blocks) =>
      blocks.map((block, input) => {
        const axes = [...block.shape.keys()];
        const split = inputs[input].shape.length;
        return p.transpose(block, [...axes.slice(split), ...axes.slice(0, split)]);
      }),
  );
}

function checkBlocks(name: string, inputs: readonly Tensor[], outputs: readonly Tensor[]): void {
  const list = [...inputs, ...outputs].find(({ shape }) => isDynamic(shape));
  if (list) {
    throw new ShapeError(`${name}: the size of ${formatShape(list.shape)} is known only at run time.`, {
      fix: "Reshape it to a fixed size, or use jvp or vjp.",
    });
  }
  const discrete = outputs.find(({ dtype }) => !isFloat(dtype));
  if (outputs.length > 0 && !discrete) return;
  throw new DTypeError(
    `${name}: the function must return floats, not ${discrete ? describe(discrete) : "nothing"}.`,
    {
      fix: "Return only the float tensors that you want the derivatives of.",
    },
  );
}

function jacobianOf(
  name: string,
  f: (...args: never[]) => unknown,
  mode: Mode | undefined,
): (...args: never[]) => never {
  const call = traceable(name, f);
  return derived(name, f, function (this: unknown, ...[first, ...rest]: never[]) {
    const { leaves, structure } = differentiable(name, "the first argument", first);
    const recording = new Recording(
      (params) => Reflect.apply(call, this, [unflatten(structure, params), ...rest]),
      leaves,
    );
    const { outputs } = recording.traced;
    checkBlocks(name, leaves, outputs);
    const isReverse = mode ? mode === "reverse" : countOf(outputs) < countOf(leaves);
    const blocks = (isReverse ? reverseBlocks : forwardBlocks)(recording, leaves);
    return unflatten(
      recording.structure,
      blocks.map((row) => unflatten(structure, row)),
    ) as never;
  });
}

/**
 * The derivative of every output by every element of the first argument, in the shape `[...output, ...input]`.
 * For trees, each leaf of the result's tree holds the argument's tree.
 */
export function jacobian<Given extends [unknown, ...unknown[]], Result>(
  f: (...args: Given) => Result,
  options?: JacobianOptions,
): (...args: Loosened<Given>) => Nested<Result, Given[0]>;
export function jacobian(f: (...args: never[]) => unknown, options?: JacobianOptions): unknown {
  const mode = asOp("jacobian", () => {
    const asked = readOptions(options, ["mode"]).mode;
    return asked === undefined ? undefined : readChoice("the mode", asked, MODES);
  });
  return jacobianOf("jacobian", f, mode);
}

/** The second derivatives by the first argument: forward mode over reverse. */
export function hessian<Given extends [unknown, ...unknown[]], Result = Operand>(
  f: (...args: Given) => Result,
): (...args: Loosened<Given>) => Nested<Result, Nested<Given[0], Given[0]>>;
export function hessian(f: (...args: never[]) => unknown): unknown {
  return derived("hessian", f, jacobianOf("hessian", jacobianOf("hessian", f, "reverse"), "forward"));
}
