// Independent checks of a graph's transformations, on the reference interpreter.
import { interpret } from "@weft/backend-kit";
import { allocate, type Graph, type HostArray, isDynamic, sizeOf, type TensorType } from "@weft/core";
import { batch, buildGraph, forwardMode, reverseMode, type Selection, verify } from "@weft/graph/internal";
import { expect } from "vitest";

export type Random = () => number;

/** Numbers from 0 up to 1, always the same for a seed. */
export function seeded(seed: number): Random {
  let state = ((Math.imul(seed + 1, 0x9e3779b1) >>> 0) % 2147483646) + 1;
  return () => (state = (state * 48271) % 2147483647) / 2147483647;
}

export function filled({ dtype, shape }: TensorType, element: (at: number) => number): HostArray {
  return { dtype, shape, data: allocate({ dtype, shape }).map((_, at) => element(at)) };
}

export function noise(type: TensorType, random: Random): HostArray {
  return filled(type, () => 2 * random() - 1);
}

function dot(as: readonly HostArray[], bs: readonly HostArray[]): number {
  expect(as.map(({ shape }) => shape)).toEqual(bs.map(({ shape }) => shape));
  let sum = 0;
  as.forEach((a, at) => a.data.forEach((element, i) => (sum += element * bs[at].data[i])));
  return sum;
}

function expectClose(actual: number, expected: number, tolerance: number, what: string): void {
  if (Object.is(actual, expected)) return;
  if (!(Math.abs(actual - expected) <= tolerance * (1 + Math.abs(expected))))
    expect.fail(`${what}: ${actual}, not ${expected}`);
}

export function everyFloat64(graph: Graph): Selection {
  const positions = (values: Graph["params"]) =>
    [...values.keys()].filter((at) => values[at].type.dtype === "float64");
  return { params: positions(graph.params), results: positions(graph.results) };
}

export interface Point {
  readonly graph: Graph;
  readonly inputs: readonly HostArray[];
}

/**
 * Checks both modes against central differences, along a random direction. Gives the two derivative graphs, to be
 * checked in turn, or nothing where the function is not smooth enough to tell.
 */
export function checkDerivatives(
  { graph, inputs }: Point,
  random: Random,
  selection = everyFloat64(graph),
): Point[] {
  const tangents = selection.params.map((at) => noise(inputs[at], random));
  const chosen = (results: readonly HostArray[]) => selection.results.map((at) => results[at]);
  const results = interpret(graph, inputs);
  const cotangents = chosen(results).map((result) => noise(result, random));
  const along = (step: number): number => {
    const moved = inputs.map((input, at) => {
      const tangent = tangents[selection.params.indexOf(at)] as HostArray | undefined;
      return tangent ? filled(input, (i) => input.data[i] + step * tangent.data[i]) : input;
    });
    const outputs = chosen(interpret(graph, moved));
    return outputs.every(({ data }, at) => data.length === cotangents[at].data.length)
      ? dot(outputs, cotangents)
      : NaN;
  };
  const step = 1e-6;
  const [before, here, after] = [along(-step), along(0), along(step)];
  const expected = (after - before) / (2 * step);
  if (!(Math.abs(after - 2 * here + before) / step < 1e-4 * (1 + Math.abs(expected)) && Math.abs(here) < 1e3))
    return [];

  const forward = { graph: forwardMode(graph, selection), inputs: [...inputs, ...tangents] };
  const reverse = {
    graph: withStaticParams(reverseMode(graph, selection), [...inputs, ...cotangents]),
    inputs: [...inputs, ...cotangents],
  };
  [forward, reverse].forEach((point, mode) => {
    verify(point.graph);
    const outputs = interpret(point.graph, point.inputs);
    expect(outputs.slice(0, results.length)).toEqual(results);
    const actual = dot(outputs.slice(results.length), mode === 0 ? cotangents : tangents);
    expectClose(actual, expected, 2e-5, mode === 0 ? "forward mode" : "reverse mode");
  });
  return [forward, reverse];
}

/** The cotangent of a list is a list, which a whole graph cannot take as it is. */
function withStaticParams(graph: Graph, inputs: readonly HostArray[]): Graph {
  return buildGraph(graph.name, inputs, (builder, params) =>
    builder.inline(
      graph,
      params.map((param, at) =>
        isDynamic(graph.params[at].type.shape)
          ? builder.emit({ op: "resize" }, [param, builder.emit({ op: "length" }, [param])])
          : param,
      ),
    ),
  );
}

function rowOf({ dtype, shape, data }: HostArray, row: number): HostArray {
  const size = sizeOf(shape.slice(1));
  return { dtype, shape: shape.slice(1), data: data.slice(row * size, (row + 1) * size) };
}

export function stacked(examples: readonly (readonly HostArray[])[], mapped: readonly number[]): HostArray[] {
  return examples[0].map((first, at) => {
    if (!mapped.includes(at)) return first;
    const size = first.data.length;
    return filled(
      { dtype: first.dtype, shape: [examples.length, ...first.shape] },
      (i) => examples[Math.floor(i / size)][at].data[i % size],
    );
  });
}

/** Checks a batch against a loop over its examples. They differ in the `mapped` inputs. */
export function checkBatching(
  graph: Graph,
  examples: readonly (readonly HostArray[])[],
  mapped: readonly number[],
): Point {
  const { region, batched } = batch(graph, { size: examples.length, params: mapped });
  verify(region);
  const inputs = stacked(examples, mapped);
  const results = interpret(region, inputs);
  examples.forEach((example, row) => {
    interpret(graph, example).forEach((expected, at) => {
      const actual = batched[at] ? rowOf(results[at], row) : results[at];
      expect([actual.dtype, actual.shape]).toEqual([expected.dtype, expected.shape]);
      expected.data.forEach((element, i) =>
        expectClose(actual.data[i], element, 1e-9, `result ${at} of example ${row}`),
      );
    });
  });
  return { graph: region, inputs };
}

/** Examples whose `mapped` inputs are shuffled and, if floats, nudged. So indices stay in range. */
export function examplesNear(
  inputs: readonly HostArray[],
  mapped: readonly number[],
  random: Random,
  spread = 0.2,
): HostArray[][] {
  return Array.from({ length: 3 }, () =>
    inputs.map((input, at) => {
      if (!mapped.includes(at)) return input;
      const turn = Math.floor(random() * 5);
      const nudge = () => (input.dtype === "float64" ? spread * (2 * random() - 1) : 0);
      return filled(input, (i) => input.data[(i + turn) % input.data.length] + nudge());
    }),
  );
}

/** Every choice of one or more of `count` positions. */
export function subsets(count: number): number[][] {
  const positions = [...Array(count).keys()];
  return Array.from({ length: 2 ** count - 1 }, (_, bits) =>
    positions.filter((at) => ((bits + 1) >> at) & 1),
  );
}
