// The transformations of seeded random graphs, alone and on top of each other. WEFT_FUZZ multiplies their number.
import { interpret } from "@weft/backend-kit";
import { randomTrial } from "@weft/backend-kit/testing";
import { type Graph, type HostArray, isDynamic } from "@weft/core";
import { batch, forwardMode, reverseMode, verify } from "@weft/graph/internal";
import { afterEach, expect, test, vi } from "vitest";
import {
  checkBatching,
  checkDerivatives,
  examplesNear,
  type Point,
  type Random,
  seeded,
  stacked,
} from "./graph-checks.ts";
import { randomProgram } from "./random-programs.ts";

const SCALE = Number(process.env.WEFT_FUZZ ?? 1);

afterEach(() => vi.restoreAllMocks());

function forSeeds(count: number, check: (random: Random, seed: number) => boolean): number {
  let checked = 0;
  for (let seed = 0; seed < count * SCALE; seed++) {
    try {
      if (check(seeded(seed), seed)) checked++;
    } catch (cause) {
      throw new Error(`Seed ${seed} fails.`, { cause });
    }
  }
  return checked / (count * SCALE);
}

function someOf(inputs: readonly HostArray[], random: Random): number[] {
  const chosen = [...inputs.keys()].filter(() => random() < 0.5);
  return chosen.length > 0 ? chosen : [0];
}

function batched({ graph, inputs }: Point, random: Random): Point {
  const mapped = someOf(inputs, random);
  return checkBatching(graph, examplesNear(inputs, mapped, random, 1), mapped);
}

test("first and second derivatives agree with finite differences", () => {
  const share = forSeeds(60, (random) => {
    const point = randomProgram(random);
    const selection = { params: someOf(point.inputs, random), results: [...point.graph.results.keys()] };
    return (
      checkDerivatives(point, random, selection).flatMap((first) => checkDerivatives(first, random))
        .length === 4
    );
  });
  expect(share).toBeGreaterThan(0.9);
});

test("batches, and batches of them, agree with loops, and have the right derivatives", () => {
  const share = forSeeds(40, (random) => {
    const once = batched(randomProgram(random), random);
    batched(once, random);
    return checkDerivatives(once, random).length === 2;
  });
  expect(share).toBeGreaterThan(0.9);
});

test("derivatives batch", () => {
  const share = forSeeds(
    100,
    (random) =>
      checkDerivatives(randomProgram(random), random).map((point) => batched(point, random)).length === 2,
  );
  expect(share).toBeGreaterThan(0.9);
});

function outcome(graph: Graph, inputs: readonly HostArray[]): { printed: unknown[]; fails: boolean } {
  const printed: unknown[] = [];
  vi.spyOn(console, "log").mockImplementation((_, text) => printed.push(text));
  try {
    interpret(graph, inputs);
    return { printed: [...printed], fails: false };
  } catch {
    return { printed: [...printed], fails: true };
  }
}

test("a batch of any graph gives, prints and fails as a loop does", () => {
  const share = forSeeds(250, (random, seed) => {
    const { graph: whole, inputs } = randomTrial(seed, { large: false });
    if (inputs.length === 0) return false;
    const graph = { ...whole, results: whole.results.filter(({ type }) => !isDynamic(type.shape)) };
    const mapped = someOf(inputs, random);
    const examples = examplesNear(inputs, mapped, random);
    const outcomes = examples.map((example) => outcome(graph, example));
    if (outcomes.some(({ fails }) => fails)) {
      expect(outcome(batch(graph, { size: 3, params: mapped }).region, stacked(examples, mapped)).fails).toBe(
        true,
      );
      return false;
    }
    const point = checkBatching(graph, examples, mapped);
    expect(outcome(point.graph, point.inputs).printed).toEqual(outcomes.flatMap(({ printed }) => printed));
    return true;
  });
  expect(share).toBeGreaterThan(0.6);
});

test("the derivatives of any graph are valid, and print what it prints, once", () => {
  const share = forSeeds(250, (_, seed) => {
    const { graph: whole, inputs } = randomTrial(seed, { large: false });
    const graph = { ...whole, results: whole.results.filter(({ type }) => !isDynamic(type.shape)) };
    const selection = { params: [...inputs.keys()], results: [...graph.results.keys()] };
    const expected = outcome(graph, inputs);
    if (expected.fails) return false;
    const modes = [
      [forwardMode(graph, selection), inputs],
      [reverseMode(graph, selection), interpret(graph, inputs)],
    ] as const;
    for (const [derivative, directions] of modes) {
      verify(derivative);
      expect(outcome(derivative, [...inputs, ...directions])).toEqual(expected);
    }
    return true;
  });
  expect(share).toBeGreaterThan(0.6);
});
