// Each fixture runs as written, and then converted in three ways. Results, logs and errors must agree.
"use no graph";
import { allow, withStaging } from "@weft/core/internal";
import { describe, expect, test } from "vitest";
import { fixturesIn } from "./fixtures.ts";
import { asWritten, converted } from "./load.ts";
import { compile, effect } from "./toy.ts";

const INPUTS = [-3, -1, 0, 1, 2, 3, 5, 2];

type Program = (x: number) => unknown;

function outcomes(make: (log: (...args: unknown[]) => void) => Program) {
  const logs: unknown[] = [];
  const program = make(allow((...args: unknown[]) => effect(args, (...values) => logs.push(values))));
  return INPUTS.map((x) => {
    try {
      return { x, result: structuredClone(program(x)), logs: logs.splice(0) };
    } catch (error) {
      return { x, error: String(error), logs: logs.splice(0) };
    }
  });
}

describe.each(["statements", "state"])("%s", (file) => {
  test.each(fixturesIn(file))("$name", ({ source }) => {
    const expected = outcomes((log) => asWritten(source, { log }));
    expect(outcomes((log) => converted(source, { log }, { guards: true }))).toEqual(expected);
    const onPlainValues = (log: unknown) => {
      const program = converted(source, { log });
      return (x: number) => withStaging(true, () => program(x));
    };
    expect(outcomes(onPlainValues)).toEqual(expected);
    expect(outcomes((log) => compile(converted(source, { log })))).toEqual(expected);
  });
});
