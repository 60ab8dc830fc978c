// Random programs must do the same staged as in plain JavaScript, and a refusal is a failure.
// WEFT_FUZZ multiplies their number: with 100, it is 20,000 on the reference backend, 5,000 on cpu and 500 on native.
import * as runtime from "@weft/autograph/runtime";
import { describe, expect, test } from "vitest";
import { on } from "./backends.ts";
import { differenceAt } from "./fuzz/differ.ts";

const SCALE = Number(process.env.WEFT_FUZZ ?? 1);

describe.each([
  { backend: "reference", count: 200 * SCALE, batch: 100 },
  { backend: "cpu", count: 50 * SCALE, batch: 25 },
  { backend: "native", count: 5 * SCALE, batch: 5 },
] as const)("on the $backend backend", ({ backend, count, batch }) => {
  on(backend);

  const starts = Array.from({ length: Math.ceil(count / batch) }, (_, at) => at * batch);
  test.each(starts)(`${batch} programs from seed %i agree`, (start) => {
    for (let seed = start; seed < start + batch; seed++) expect(differenceAt(seed)).toBeUndefined();
  });
});

type Operations = ReturnType<typeof runtime.bind>;
type Frame = ReturnType<Operations["weftFrame"]>;

function inFrames(plant: (frame: Frame) => void) {
  return (operations: Operations) => {
    const make = operations.weftFrame.bind(operations);
    operations.weftFrame = (name) => {
      const frame = make(name);
      plant(frame);
      return frame;
    };
  };
}

const BUGS: Record<string, (operations: Operations) => void> = {
  "&& and || do not short-circuit": (operations) => {
    const logical = operations.logical.bind(operations);
    operations.logical = (operator, left, right, place) => {
      const value = right();
      return logical(operator, left, () => value, place);
    };
  },
  "both sides of ?: are evaluated": (operations) => {
    const conditional = operations.conditional.bind(operations);
    operations.conditional = (condition, consequent, alternate, place) => {
      const [a, b] = [consequent(), alternate()];
      return conditional(
        condition,
        () => a,
        () => b,
        place,
      );
    };
  },
  "a write to a variable is not rolled back between branches": (operations) => {
    operations.write = (value, variable) => {
      (variable as { set(value: unknown): void }).set(value);
      return value;
    };
  },
  "a jump does not skip the statements after the one that it is in": inFrames((frame) => {
    Object.defineProperty(frame, "isJumping", { value: false });
  }),
  "a do…while tests before its first iteration": inFrames((frame) => {
    const loop = frame.loop.bind(frame);
    frame.loop = (spec, place) => loop({ ...spec, startsWithBody: false }, place);
  }),
};

describe("a planted converter bug is caught", () => {
  on("reference");

  test.each(Object.entries(BUGS))("%s", (_, plant) => {
    const bind: typeof runtime.bind = (info) => {
      const operations = runtime.bind(info);
      plant(operations);
      return operations;
    };
    // A refusal would be too easy a catch: it must show in a wrong answer.
    const isCaught = (seed: number) =>
      /staged: \{\s+result/.test(differenceAt(seed, { ...runtime, bind }) ?? "");
    expect(Array.from({ length: 200 }).some((_, seed) => isCaught(seed))).toBe(true);
  });
});
