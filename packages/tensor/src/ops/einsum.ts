// Einstein summation. Operands are contracted in pairs, the pair with the smallest result first, and each pair
// is one batched matmul.
import { ArgumentError, describe, DYNAMIC, formatShape, ShapeError, sizeOf } from "@weft/core/internal";
import { type Tensor } from "../runtime/index.ts";
import { mayAgree } from "./agreement.ts";
import { diagonal, toFactors } from "./linear-algebra.ts";
import { mismatch, op, opError } from "./op.ts";
import * as p from "./primitives.ts";
import type { TensorLike } from "./promotion.ts";

/** A tensor with a label on each axis. The axes of "..." are labelled by their distance from its end. */
interface Factor {
  readonly value: Tensor;
  readonly labels: readonly string[];
}

const TERM = /^([a-zA-Z]*)(\.\.\.)?([a-zA-Z]*)$/;
const FORM = 'Write it as in "bij,bjk->bik": a letter for each axis, and "..." for any number of them.';

function malformed(equation: string, why: string): Error {
  return opError(ArgumentError, `${describe(equation)} ${why}.`, FORM);
}

function labelsOf(equation: string, term: string, spare: (named: number) => number): string[] {
  const match = term.length <= 128 ? TERM.exec(term) : null;
  if (!match) throw malformed(equation, "is not an equation");
  const [, before, ellipsis, after] = match;
  const count = ellipsis ? Math.max(0, spare(before.length + after.length)) : 0;
  return [...before, ...Array.from({ length: count }, (_, at) => `.${count - at}`), ...after];
}

function parse(equation: string, values: readonly Tensor[]): { factors: Factor[]; output: string[] } {
  if (typeof equation !== "string") throw malformed(equation, "is not an equation");
  const [inputs, result, ...extra] = equation.replaceAll(" ", "").split("->");
  const terms = inputs.split(",");
  if (extra.length > 0) throw malformed(equation, "has two arrows");
  if (terms.length !== values.length)
    throw malformed(equation, `names ${terms.length} operands, not ${values.length}`);
  const factors = values.map((value, at) => {
    const labels = labelsOf(equation, terms[at], (named) => value.shape.length - named);
    if (labels.length === value.shape.length) return { value, labels };
    throw opError(ShapeError, `"${terms[at]}" does not fit the shape ${formatShape(value.shape)}.`, FORM);
  });
  const all = factors.flatMap(({ labels }) => labels);
  const spread = new Set(all.filter((label) => label.startsWith("."))).size;
  const once = all.filter((label) => !label.startsWith(".") && all.indexOf(label) === all.lastIndexOf(label));
  const output = labelsOf(equation, result ?? `...${once.sort().join("")}`, () => spread);
  const stray = output.find((label, at) => !all.includes(label) || output.indexOf(label) !== at);
  if (stray) throw malformed(equation, `repeats "${stray}" in its result, or has it in no operand`);
  return { factors, output };
}

/** The size of each label. An axis of size 1 stretches, except against another of the same operand. */
function sizesOf(factors: readonly Factor[]): Map<string, number> {
  const owners = new Map<string, { size: number; value: Tensor }>();
  for (const { value, labels } of factors) {
    labels.forEach((label, axis) => {
      const [size, known] = [value.shape[axis], owners.get(label)];
      const stretches = (size === 1 || known?.size === 1) && size === value.shape[labels.indexOf(label)];
      if (known && !mayAgree(known.size, size) && !stretches) {
        const name = label.startsWith(".") ? "..." : label;
        throw mismatch(
          known.value.shape,
          value.shape,
          `differ on "${name}"`,
          "Axes with one letter must have one size.",
        );
      }
      if (!known || known.size === 1) owners.set(label, { size, value });
    });
  }
  return new Map([...owners].map(([label, { size }]) => [label, size]));
}

function arrange({ value, labels }: Factor, order: readonly string[]): Tensor {
  const perm = order.map((label) => labels.indexOf(label));
  return p.transpose(value, perm);
}

/** Leaves each label on one axis of its full size: repeats become diagonals, and axes that stretch go. */
function normalize(factor: Factor, sizes: ReadonlyMap<string, number>): Factor {
  const { value, labels } = factor;
  const second = labels.findIndex((label, at) => labels.indexOf(label) !== at);
  if (second >= 0) {
    const first = labels.indexOf(labels[second]);
    const others = [...labels.keys()].filter((at) => at !== first && at !== second);
    const line = diagonal(p.transpose(value, [...others, first, second]));
    return normalize({ value: line, labels: [...others, first].map((at) => labels[at]) }, sizes);
  }
  const kept = [...labels.keys()].filter((at) => value.shape[at] !== 1 || sizes.get(labels[at]) === 1);
  const shape = kept.map((at) => value.shape[at]);
  return { value: p.reshape(value, shape), labels: kept.map((at) => labels[at]) };
}

function sumOut({ value, labels }: Factor, needed: readonly string[]): Factor {
  const axes = [...labels.keys()].filter((at) => !needed.includes(labels[at]));
  return { value: p.reduce(value, "sum", axes), labels: labels.filter((label) => needed.includes(label)) };
}

function sizesIn({ value, labels }: Factor, group: readonly string[]): number[] {
  return group.map((label) => value.shape[labels.indexOf(label)]);
}

/** A factor as a stack of matrices. It keeps the order of its own and its summed axes, to save a transpose. */
function asMatrices(
  factor: Factor,
  [batch, own, summed]: readonly (readonly string[])[],
): { matrices: Tensor; summedFirst: boolean } {
  const summedFirst = own.length > 0 && factor.labels.indexOf(summed[0]) < factor.labels.indexOf(own[0]);
  const isUpright = summedFirst || sizesIn(factor, summed).includes(DYNAMIC);
  const groups = isUpright ? [summed, own] : [own, summed];
  const merged = groups
    .map((group) => sizesIn(factor, group))
    .map((sizes) => (sizes.includes(DYNAMIC) ? DYNAMIC : sizeOf(sizes)));
  const matrices = p.reshape(arrange(factor, [...batch, ...groups.flat()]), [
    ...sizesIn(factor, batch),
    ...merged,
  ]);
  return { matrices, summedFirst: isUpright };
}

function contract(left: Factor, right: Factor, needed: readonly string[]): Factor {
  const a = sumOut(left, [...needed, ...right.labels]);
  const b = sumOut(right, [...needed, ...left.labels]);
  // A run-time size must stay on the first axis of the product.
  if (b.value.shape[0] === DYNAMIC && !a.labels.includes(b.labels[0]) && a.value.shape[0] !== DYNAMIC) {
    return contract(b, a, needed);
  }
  const shared = a.labels.filter((label) => b.labels.includes(label));
  const [batch, summed] = [true, false].map((keep) =>
    shared.filter((label) => needed.includes(label) === keep),
  );
  const [rows, columns] = [a, b].map(({ labels }) => labels.filter((label) => !shared.includes(label)));
  if (summed.length === 0) {
    const labels = [...a.labels, ...columns];
    const [x, y] = [a, b].map((factor) => {
      const ordered = arrange(
        factor,
        labels.filter((label) => factor.labels.includes(label)),
      );
      return p.reshape(
        ordered,
        labels.map((label) => sizesIn(factor, [label])[0] ?? 1),
      );
    });
    return { value: p.mul(x, y), labels };
  }
  const [x, y] = [asMatrices(a, [batch, rows, summed]), asMatrices(b, [batch, columns, summed])];
  const product = p.matmul(x.matrices, y.matrices, x.summedFirst, !y.summedFirst);
  const shape = [...sizesIn(a, [...batch, ...rows]), ...sizesIn(b, columns)];
  return { value: p.reshape(product, shape), labels: [...batch, ...rows, ...columns] };
}

/** Sums products over labelled axes, as in `einsum("bij,bjk->bik", a, b)`. */
export const einsum = op(
  "einsum",
  (equation: string, ...operands: TensorLike[]): Tensor => {
    const parsed = parse(equation, toFactors(operands));
    const { output } = parsed;
    const sizes = sizesOf(parsed.factors);
    let factors = parsed.factors.map((factor) => normalize(factor, sizes));
    while (factors.length > 1) {
      const choices = factors.flatMap((a, at) =>
        factors.slice(at + 1).map((b) => {
          const rest = factors.filter((factor) => factor !== a && factor !== b);
          const needed = [...output, ...rest.flatMap(({ labels }) => labels)];
          const kept = [...new Set([...a.labels, ...b.labels])].filter((label) => needed.includes(label));
          return { a, b, rest, needed, cost: Math.abs(sizeOf(kept.map((label) => sizes.get(label) ?? 1))) };
        }),
      );
      const { a, b, rest, needed } = choices.reduce((best, choice) =>
        choice.cost < best.cost ? choice : best,
      );
      factors = [contract(a, b, needed), ...rest];
    }
    return arrange(sumOut(factors[0], output), output);
  },
  Infinity,
);
