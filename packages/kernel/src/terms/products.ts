// Plans a contraction: [batch, rows, depth] times [batch, depth, columns], over any strided axes.
// There is one tiled loop nest, which threads share by batch or by rows. Every other way to share the work,
// and every copy that makes an operand easier to stream, is a rearrangement of terms around it.
import { bytesOf, DYNAMIC } from "@weft/core";
import {
  type Axis,
  axesOf,
  collapsed,
  countOf,
  locate,
  merged,
  startsDynamic,
  still,
} from "../indexing/axes.ts";
import { divisorNear } from "../indexing/divisors.ts";
import { Position } from "../indexing/position.ts";
import { fullTile, tileRows, type TileShape } from "../loops/tile.ts";
import { plannerOf } from "../planner.ts";
import { CACHE_LINE } from "../target.ts";
import { assemble } from "./padding.ts";
import { contract, reduce } from "./reductions.ts";
import type { Band, Factor, Span, Term } from "./term.ts";
import type { Terms } from "./terms.ts";

export interface Product {
  readonly left: Factor;
  /** Its columns are one axis. */
  readonly right: Factor;
  /** The size of the dynamic axis, if there is one. It leads `batch`, `depth` or the left side's `free`. */
  readonly length?: Term;
}

/** Below this many multiply-adds, one thread is done before another could help. */
const WORTH_SHARING = 2 ** 17;

/** The term for [batch, rows, columns]. */
export function multiply(terms: Terms, given: Product): Term {
  const product = evenlySpaced(terms, tidied(given));
  const { left, right, length } = product;
  const [batch, rows, depth, columns] = [left.batch, left.free, left.depth, right.free].map(countOf);
  const extent = { size: batch * rows * columns, length: startsDynamic(left.depth) ? undefined : length };
  if (extent.size === 0 || depth === 0) return terms.literal(left.source.dtype, 0, extent);
  const thin = columns === 1 || depth === 1 || (rows === 1 && strideOf(terms, right, "free") !== 1);
  if (thin && !length) return sumOfProducts(terms, product);
  const planned = plannerOf(terms.target)?.product(terms, product, extent);
  if (planned) return planned;
  if (batch === 1 && !length && rows * depth * columns >= WORTH_SHARING) {
    const shared = splitDepth(terms, product) ?? splitColumns(terms, product);
    if (shared) return shared;
  }
  const bands = bandsOf(terms, product);
  return terms.make(left.source.dtype, extent, {
    kind: "product",
    left: length ? left : inStrips(terms, left, columns),
    bands,
    depthLength: startsDynamic(left.depth) ? length : undefined,
  });
}

/** With as few axes as can be, and with a batch that shares its right side counted as rows. */
function tidied({ left, right, length }: Product): Product {
  const jointly = (role: "batch" | "depth"): [Axis[], Axis[]] => {
    const axes = merged(
      left[role].map((axis, at) => ({ ...axis, other: right[role][at].stride })),
      (outer, inner) =>
        outer.stride === inner.stride * inner.size && outer.other === inner.other * inner.size,
    );
    return [axes, axes.map(({ size, other }) => ({ size, stride: other }))];
  };
  const [leftBatch, rightBatch] = jointly("batch");
  const [leftDepth, rightDepth] = jointly("depth");
  const shared = rightBatch.every(({ stride }) => stride === 0);
  const free = collapsed(shared ? [...leftBatch, ...left.free] : left.free);
  return {
    left: { ...left, batch: shared ? [] : leftBatch, free, depth: leftDepth },
    right: { ...right, batch: shared ? [] : rightBatch, depth: rightDepth },
    length,
  };
}

/** With its left side copied, if that is a view whose summed elements are not evenly spaced, as when heads are merged. */
function evenlySpaced(terms: Terms, product: Product): Product {
  const { left } = product;
  if (strideOf(terms, left, "depth") !== undefined) return product;
  return { ...product, left: { ...left, source: terms.stored(left.source) } };
}

/** How far apart in memory the neighbours along a factor's rows, columns or depth are, if that is fixed. */
function strideOf(terms: Terms, factor: Factor, role: "free" | "depth"): number | undefined {
  // A tile takes its columns a vector at a time, but runs down the whole of a summed axis.
  const reach = role === "free" ? 2 : Math.max(2, factor.depth.at(-1)?.size ?? 2);
  let position = locate(factor[role], Position.lanes(reach)).plus(factor.offset);
  for (let term = factor.source; term.kind === "view" && !terms.pinned.has(term); term = term.source) {
    position = locate(term.layout.axes, position).plus(term.layout.offset);
  }
  return position.laneStride;
}

/** A product with nothing to reuse in a tile is an elementwise one and a sum, in the order of its memory. */
export function sumOfProducts(terms: Terms, { left, right }: Product): Term {
  const wider = countOf(left.free) > countOf(right.free) ? left : right;
  const depthInside = strideOf(terms, wider, "depth") === 1;
  const arrange = <Item>(batch: readonly Item[], free: readonly Item[], depth: readonly Item[]): Item[] =>
    depthInside ? [...batch, ...free, ...depth] : [...batch, ...depth, ...free];
  const spread = ({ source, offset, batch, depth }: Factor, free: readonly Axis[]): Term =>
    terms.view(source, arrange(batch, free, depth), { offset });
  const free = [...left.free, ...right.free.map(still)];

  const span = (axes: readonly Axis[], reduced: boolean): Span[] => [{ size: countOf(axes), reduced }];
  return contract(
    terms,
    spread(left, free),
    spread(right, [...left.free.map(still), ...right.free]),
    arrange(span(left.batch, false), span(free, false), span(left.depth, true)),
  );
}

/** A long sum with a small result, as in the gradient of a filter: sums its parts as a batch, then adds them. */
function splitDepth(terms: Terms, { left, right }: Product): Term | undefined {
  const [rows, depth, columns] = [left.free, left.depth, right.free].map(countOf);
  if (depth < 8 * Math.max(rows, columns) || depth < 512) return undefined;
  const { threads, l2Bytes } = terms.target;
  const fitting = (depth * (rows + columns) * bytesOf(left.source.dtype)) / l2Bytes;
  const { size } = left.depth[0];
  const ideal = Math.min(Math.max(fitting, 2 * threads), depth / 128, size);
  const parts = divisorNear(size, ideal, 2, (count) => Number(count % threads !== 0));
  if (!parts) {
    // No count of parts fits, so a few steps of the sum are done apart.
    const even = size - (size % wholeTurns(ideal, threads));
    if (even === 0 || even === size) return undefined;
    const [most, rest] = [
      [0, even],
      [even, size - even],
    ].map(([first, count]) =>
      multiply(terms, {
        left: narrowed(left, "depth", first, count),
        right: narrowed(right, "depth", first, count),
      }),
    );
    return terms.binary("add", most, rest);
  }
  if (parts === 1) return undefined;
  const split = (factor: Factor): Factor => {
    const [{ stride }, ...inner] = factor.depth;
    const batch = [{ size: parts, stride: (stride * size) / parts }];
    return { ...factor, batch, depth: [{ size: size / parts, stride }, ...inner] };
  };
  const partial = multiply(terms, { left: split(left), right: split(right) });
  return reduce(terms, partial, "sum", [
    { size: parts, reduced: true },
    { size: rows * columns, reduced: false },
  ]);
}

/** Few rows times a large matrix: each thread takes its own columns, and so reads only its share of the matrix. */
function splitColumns(terms: Terms, { left, right }: Product): Term | undefined {
  const [rows, depth, columns] = [left.free, left.depth, right.free].map(countOf);
  const { threads, l2Bytes } = terms.target;
  const tile = tileFor(terms, left, columns);
  const width = tile.vectors * tile.lanes;
  const bytes = bytesOf(left.source.dtype);
  const fewRows = rows < 2 * threads * tile.rows;
  const packedOnce = terms.hoistedFor(right.source) !== terms.body;
  const large = depth * columns * bytes > l2Bytes / 2 && rows <= 128 && rows < columns;
  if (!(fewRows || (large && !packedOnce))) return undefined;
  const panels = Math.floor(columns / width);
  if (panels < 2) return undefined;
  const ideal = Math.min(Math.max((depth * columns * bytes) / (l2Bytes / 4), 2 * threads), panels);
  const parts = divisorNear(panels, ideal, 2, (count) => Number(count % threads !== 0));
  if (parts === 1) return undefined;
  const even = width * (parts ? panels : panels - (panels % wholeTurns(ideal, threads)));
  if (even === 0) return undefined;
  if (even < columns) {
    const pieces = [
      [0, even],
      [even, columns - even],
    ].map(([offset, count]) => ({
      source: multiply(terms, { left, right: narrowed(right, "free", offset, count) }),
      into: { axes: collapsed(axesOf([rows, count], [columns, 1])), offset },
    }));
    return assemble(terms, pieces, terms.literal(left.source.dtype, 0), [rows, columns], undefined);
  }
  if (!parts) return undefined;
  const [share, { stride }] = [columns / parts, right.free[0]];
  const shares = multiply(terms, {
    left: { ...left, batch: [{ size: parts, stride: 0 }] },
    right: { ...right, batch: [{ size: parts, stride: stride * share }], free: [{ size: share, stride }] },
  });
  return terms.view(shares, axesOf([rows, parts, share], [share, rows * share, 1]));
}

/** A number of parts near the ideal that keeps all threads busy. */
function wholeTurns(ideal: number, threads: number): number {
  return ideal < threads ? Math.max(1, Math.floor(ideal)) : threads * Math.round(ideal / threads);
}

/** Some of the outermost of a factor's summed or free axes. */
function narrowed(factor: Factor, role: "free" | "depth", first: number, size: number): Factor {
  const [{ stride }, ...inner] = factor[role];
  return { ...factor, offset: factor.offset + first * stride, [role]: [{ size, stride }, ...inner] };
}

function tileFor(terms: Terms, left: Factor, columns: number): TileShape {
  const { vectors, lanes } = fullTile(left.source.dtype, terms.target);
  // With few rows, only a wider tile has enough sums in flight.
  const rows = startsDynamic(left.free) ? Infinity : countOf(left.free);
  const wanted = rows <= tileRows(2 * vectors, terms.target) ? 2 * vectors : vectors;
  const fitting = Math.min(wanted, Math.ceil(columns / lanes));
  return { rows: tileRows(fitting, terms.target), vectors: fitting, lanes };
}

/** The columns that fill whole tiles, and those that are left over. */
function bandsOf(terms: Terms, { left, right, length }: Product): Band[] {
  const total = countOf(right.free);
  const { stride } = right.free[0];
  const widest = tileFor(terms, left, total);
  const whole = total - (total % (widest.vectors * widest.lanes));
  const reused = startsDynamic(left.free) || countOf(left.free) > 2 * widest.rows;
  const band = (start: number, columns: number): Band => {
    const tile = tileFor(terms, left, columns);
    const part = { ...right, offset: right.offset + start * stride, free: [{ size: columns, stride }] };
    // Rows that lie far apart evict each other from the cache, and are not prefetched.
    const reach =
      countOf(right.depth) * Math.abs(strideOf(terms, right, "depth") ?? total) * bytesOf(right.source.dtype);
    const scattered = total > tile.vectors * tile.lanes && reach > terms.target.l1Bytes / 2;
    const uneven = strideOf(terms, right, "free") !== 1 || strideOf(terms, right, "depth") === undefined;
    const worthPacking = uneven || (reused && (scattered || columns % tile.lanes !== 0));
    const packs = worthPacking && !startsDynamic(right.depth);
    return { right: packs ? packed(terms, part, tile, length) : part, columns, tile };
  };
  return [...(whole > 0 ? [band(0, whole)] : []), ...(whole < total ? [band(whole, total - whole)] : [])];
}

/** A copy as [batch, panel, depth, width], which a tile reads from end to end. A narrow panel is padded. */
function packed(terms: Terms, factor: Factor, tile: TileShape, length: Term | undefined): Factor {
  const { source, offset, batch, depth } = factor;
  const [{ size: columns, stride }] = factor.free;
  const width = tile.vectors * tile.lanes;
  const panels = Math.ceil(columns / width);
  const shape = [...batch.map(({ size }) => size), panels, ...depth.map(({ size }) => size), width];
  const axes = axesOf(shape);
  const pack = (): Term => {
    const filled = Math.min(columns, width);
    const from = [...batch, { size: panels, stride: stride * width }, ...depth, { size: filled, stride }];
    const together = length ? 1 : panelsTogether(terms, factor, panels);
    if (together > 1) {
      const piece = (all: readonly Axis[]): Axis[] => {
        const { stride } = all[batch.length];
        const [groups, group] = axesOf([panels / together, together], [stride * together, stride]);
        return [
          ...all.slice(0, batch.length),
          groups,
          ...all.slice(batch.length + 1, -1),
          group,
          ...all.slice(-1),
        ];
      };
      const pieces = [
        { source: terms.view(source, piece(from), { offset }), into: { axes: piece(axes), offset: 0 } },
      ];
      return terms.make(source.dtype, { size: countOf(axes) }, { kind: "assemble", pieces });
    }
    const panel = terms.view(source, from, { offset, length });
    if (filled === width) return terms.stored(panel);
    const into = { axes: collapsed(axes.with(-1, { size: filled, stride: 1 })), offset: 0 };
    return assemble(terms, [{ source: panel, into }], terms.literal(source.dtype, 0), shape, panel.length);
  };
  return {
    source: shape[0] === DYNAMIC ? pack() : terms.within(terms.hoistedFor(source), pack),
    offset: 0,
    batch: axes.slice(0, batch.length),
    free: [axes[batch.length], { size: width, stride: 1 }],
    depth: axes.slice(batch.length + 1, -1),
  };
}

/** How many neighbouring panels to copy in one pass down the rows: one cache line a row is never prefetched. */
function panelsTogether(terms: Terms, factor: Factor, panels: number): number {
  if (strideOf(terms, factor, "free") !== 1) return 1;
  const most = Math.min(16, (countOf(factor.batch) * panels) / terms.target.threads);
  for (let count = Math.floor(most); count > 1; count--) if (panels % count === 0) return count;
  return 1;
}

/**
 * A transposed left side, copied so that each cache line's worth of rows is one run, if it is read often enough
 * to pay for that. The copy is made block by block, in the kernel that uses it.
 */
function inStrips(terms: Terms, left: Factor, columns: number): Factor {
  const { source, offset, batch, free, depth } = left;
  const bytes = bytesOf(source.dtype);
  const line = CACHE_LINE / bytes;
  const [rows, summed] = [free, depth].map(countOf);
  const reach = (strideOf(terms, left, "depth") ?? 1) * summed * bytes;
  const transposed = free.length === 1 && depth.length === 1 && strideOf(terms, left, "free") === 1;
  if (!transposed || columns < 128 || rows <= line || rows % line !== 0 || reach <= terms.target.l1Bytes)
    return left;
  const [strips, within] = axesOf([rows / line, line], [free[0].stride * line, free[0].stride]);
  const axes = axesOf([...batch.map(({ size }) => size), rows / line, summed, line]);
  const [strip, step, row] = axes.slice(-3);
  return {
    source: terms.stored(terms.view(source, [...batch, strips, ...depth, within], { offset })),
    offset: 0,
    batch: axes.slice(0, -3),
    free: [strip, row],
    depth: [step],
  };
}
