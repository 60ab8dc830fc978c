// Widens radii by what a backend's capabilities say about its floats, at just the elements that this touches.
import { type Capabilities, isFloat, type OpName } from "@weft/core";
import type { PureNode } from "../../reference/lengths.ts";
import { type Bounded, bounded, precisionOf, UNKNOWN } from "./radius.ts";

export type Leeway = Pick<Capabilities, "lacks" | "accuracy">;

/** The inputs through which the sign of a zero changes more than the sign of another. */
const SEES_SIGN_OF_ZERO: Partial<Record<OpName, readonly number[]>> = {
  div: [1],
  pow: [0],
  atan2: [0, 1],
  bitcast: [0],
};

function widen(array: Bounded, extra: (value: number) => number): Bounded {
  if (!isFloat(array.dtype)) return array;
  return bounded(array, (i) => (array.radii?.[i] ?? 0) + extra(array.data[i]));
}

function loosen(array: Bounded, { lacks = [] }: Leeway, zerosCount: boolean): Bounded {
  const { tiny, leastNormal } = precisionOf(array.dtype);
  const ofZero = zerosCount && lacks.includes("signed zeros") ? tiny : 0;
  const ofSubnormal = lacks.includes("subnormals") ? leastNormal : 0;
  const ofNonFinite = lacks.includes("NaN and infinity") ? UNKNOWN : 0;
  if (ofZero + ofSubnormal + ofNonFinite === 0) return array;
  return widen(array, (value) => {
    if (!Number.isFinite(value)) return ofNonFinite;
    return value === 0 ? ofZero : Math.abs(value) < leastNormal ? ofSubnormal : 0;
  });
}

export function loosenInputs(node: PureNode, inputs: readonly Bounded[], leeway: Leeway): Bounded[] {
  return inputs.map((input, at) => loosen(input, leeway, SEES_SIGN_OF_ZERO[node.op]?.includes(at) ?? false));
}

export function loosenResult(node: PureNode, result: Bounded, { accuracy }: Leeway): Bounded {
  const { ulps = 0, absolute = 0 } = accuracy?.[node.op] ?? {};
  if (ulps + absolute === 0) return result;
  const { epsilon, tiny } = precisionOf(result.dtype);
  return widen(result, (value) =>
    Number.isFinite(value) ? ulps * (epsilon * Math.abs(value) + tiny) + absolute : 0,
  );
}

/** For a value that leaves the graph. */
export function loosenOutput(output: Bounded, leeway: Leeway): Bounded {
  return loosen(output, leeway, true);
}
