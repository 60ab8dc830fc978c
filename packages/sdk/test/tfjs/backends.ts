// Sets the weft backend beside TensorFlow.js's cpu backend, which is the oracle of these tests.
import * as tf from "@tensorflow/tfjs";
import { container, Logger } from "@weft/core";
import { useBackend } from "@weft/sdk";
import { compile } from "@weft/tfjs";
import { afterEach, beforeEach, expect, vi } from "vitest";

tf.env().set("PROD", true);

/** Each test starts on the weft backend, and fails if Weft warns of anything but unconverted code. */
export function useWeft(backend = "cpu") {
  beforeEach(async () => {
    await useBackend(backend);
    await tf.setBackend("weft");
    vi.spyOn(container.resolve(Logger), "warnOnce").mockImplementation(() => {});
  });
  afterEach(() => {
    const { calls } = vi.mocked(container.resolve(Logger).warnOnce).mock;
    vi.restoreAllMocks();
    tf.disposeVariables();
    expect(calls.filter(([key]) => key !== "tfjs captures")).toEqual([]);
  });
}

export async function onCpu<Result>(body: () => Result | Promise<Result>) {
  await tf.setBackend("cpu");
  try {
    return await body();
  } finally {
    await tf.setBackend("weft");
  }
}

/** The same numbers at every call. */
export function sample(shape: number[], seed = 1) {
  return tf.randomUniform(shape, -1, 1, "float32", seed);
}

export function numbersOf(tensors: tf.TensorContainer) {
  return tf.tensor_util.getTensorsInContainer(tensors).flatMap((tensor) => [...tensor.dataSync()]);
}

export function expectClose(actual: readonly number[], expected: readonly number[], tolerance = 1e-4) {
  expect(actual.length).toBe(expected.length);
  expect(actual.length).toBeGreaterThan(0);
  const wrong = expected.findIndex(
    (value, at) =>
      !Object.is(value, actual[at]) && !(Math.abs(actual[at] - value) <= tolerance * (1 + Math.abs(value))),
  );
  expect(wrong, `${actual[wrong]} should be ${expected[wrong]}`).toBe(-1);
}

/** Runs a program as written on the cpu backend, and again with what it passes to `wrap` compiled. */
export async function expectSameCompiled(program: (wrap: typeof compile) => number[] | Promise<number[]>) {
  const expected = await onCpu(() => program((fn) => fn));
  tf.disposeVariables();
  expectClose(await program(compile), expected);
}
