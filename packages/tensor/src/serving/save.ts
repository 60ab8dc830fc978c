// Traces a function and writes its graph to a file, with the tensors and variables that it reads as weights.
import {
  ArgumentError,
  describe,
  type HostArray,
  journal,
  settle,
  StagingError,
  writeFileDurably,
} from "@weft/core/internal";
import { encodeGraphFile, type Literal, type SavedGraph, type SavedTree } from "@weft/graph/internal";
import { openBlock } from "../runtime/block.ts";
import {
  box,
  flatten,
  isTensor,
  isTracing,
  isVariable,
  type Operand,
  refuse,
  refuseUnconverted,
  sameStructure,
  type Structure,
  type Tensor,
  trace,
  unflatten,
} from "../runtime/index.ts";
import { unwrap, type Weakness } from "../runtime/tensor.ts";
import { isOperand } from "../runtime/tree.ts";
import { checkExamples } from "./precompile.ts";

type AnyFunction = (...args: never[]) => unknown;

/**
 * Saves `fn`, for arguments like the examples, so that `loadFunction` can run it without its source. It does not
 * run `fn`, and replaces the file whole or not at all.
 */
export async function saveFunction<Args extends unknown[]>(
  path: string | URL,
  fn: (...args: Args) => unknown,
  examples: NoInfer<Args>,
): Promise<void> {
  const recording = recordFunction("saveFunction", fn, examples);
  // Nothing is awaited before the write takes its turn, so the later of two saves wins.
  await writeFileDurably(path, recording.then(encodeGraphFile));
}

/** Traces at once, and throws at once if that fails. Only the weights are waited for. */
export function recordFunction(
  caller: string,
  fn: AnyFunction,
  examples: readonly unknown[],
): Promise<SavedGraph> {
  if (typeof fn !== "function") {
    throw new ArgumentError(`${caller}: expected a function, but got ${describe(fn)}.`, {
      fix: "Pass a function and example arguments, such as (x) => model.forward(x) and [x].",
    });
  }
  checkExamples(caller, examples);
  if (isTracing())
    throw refuse("A function cannot be saved during a trace.", "Save it outside jit and grad.");
  refuseUnconverted(fn, caller);

  const { captures, ...saved } = recordWithNumbers(caller, fn, examples);
  const reading = captures.map(async (weight): Promise<HostArray> => ({
    dtype: weight.dtype,
    shape: weight.shape,
    data: await weight.data(),
  }));
  return Promise.all(reading).then((weights) => ({ ...saved, weights }));
}

type Recorded = Omit<SavedGraph, "weights"> & { readonly captures: readonly Tensor[] };

/** Numbers are inputs, unless the function needs one as a plain value: then all are fixed as they are. */
function recordWithNumbers(caller: string, fn: AnyFunction, examples: readonly unknown[]): Recorded {
  const traced = flatten(examples, isOperand);
  try {
    return record(caller, fn, traced.leaves, traced.structure);
  } catch (error) {
    const fixed = flatten(examples, isTensor);
    if (fixed.leaves.length === traced.leaves.length) throw error;
    return record(caller, fn, fixed.leaves, fixed.structure);
  }
}

function isResultLeaf(value: unknown): value is Operand | boolean {
  return isOperand(value) || typeof value === "boolean";
}

function record(caller: string, fn: AnyFunction, leaves: readonly Operand[], structure: Structure): Recorded {
  if (leaves.some(isVariable)) {
    throw new ArgumentError(`${caller}: an example argument is a variable.`, {
      fix: "Let the function capture it, to save it as a weight, or pass a tensor of its shape, to make it an input.",
    });
  }
  const examples = leaves.map((leaf) => box(leaf));
  let result: Structure = structure;
  let wholenessMatters = false;
  const { region, captures, variables, written, outputs } = trace((params) => {
    const args = unflatten(structure, params);
    const returned = flatten(settle(Reflect.apply(fn, undefined, args as [])), isResultLeaf);
    const after = flatten(args, isTensor);
    const keepsArguments =
      sameStructure(after.structure, structure) && after.leaves.every((leaf, at) => leaf === params[at]);
    const changed = keepsArguments ? journal.writes().at(0)?.slot.name : "its arguments";
    if (changed !== undefined) {
      throw new StagingError(`${caller}: the function changes ${changed}, which a file cannot hold.`, {
        fix: "Keep state in a variable. If this is only set up at the first call, call the function once before saving.",
      });
    }
    result = returned.structure;
    ({ wholenessMatters } = openBlock().trace.session);
    return returned.leaves;
  }, examples);

  // An integer may be any number at a later call, unless a dtype depends on it.
  const markOf = (tensor: Tensor): Weakness => {
    const { weakness, dtype } = unwrap(tensor);
    return weakness === "whole" && dtype !== "bool" && !wholenessMatters ? "real" : weakness;
  };
  // A variable that is assigned but never read changes nothing that a later call could see.
  const updates = written.map((variable) => (variable ? variables.indexOf(variable) : -1));
  const results = region.results.filter((_, at) => at < outputs.length || updates[at - outputs.length] >= 0);
  return {
    graph: { ...region, name: fn.name || "anonymous", results },
    arguments: treeOf(structure, examples.map(markOf), `${caller}: an argument`),
    result: treeOf(result, outputs.map(markOf), `${caller}: the result`),
    updates: updates.filter((weight) => weight >= 0),
    captures,
  };
}

function treeOf(root: Structure, marks: readonly Weakness[], role: string): SavedTree {
  let next = 0;
  const literal = (value: unknown): Literal => {
    if (value === null || ["string", "number", "boolean", "undefined"].includes(typeof value))
      return value as Literal;
    throw new ArgumentError(`${role} holds ${describe(value)}, which a file cannot hold.`, {
      fix: "Use tensors, numbers, strings and booleans in arrays, plain objects and Maps. Capture a model instead of passing it.",
    });
  };
  const convert = (structure: Structure): SavedTree => {
    const { kind } = structure;
    if (kind === "leaf") return { kind, holds: marks[next++] ?? "tensor" };
    if (kind === "static") return { kind, value: literal(structure.value) };
    return { kind, keys: structure.keys.map(literal), children: structure.children.map(convert) };
  };
  return convert(root);
}
