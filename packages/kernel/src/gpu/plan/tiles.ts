// Plans a contraction. A workgroup computes one tile of the result, and each of its invocations a few quads of
// rows by a few quads of columns. A long sum with a small result is cut into parts, to have tiles enough.
import { countOf, startsDynamic } from "../../indexing/axes.ts";
import { divisorNear } from "../../indexing/divisors.ts";
import { multiply, type Product, sumOfProducts } from "../../terms/products.ts";
import { reduce } from "../../terms/reductions.ts";
import type { Extent, Factor, Term } from "../../terms/term.ts";
import type { Terms } from "../../terms/terms.ts";
import { type GpuTarget, LIKELY_ROWS, powerAbove, QUAD } from "../target.ts";

/** A tile's rows, or its columns. */
export interface Side {
  readonly invocations: number;
  /** How many quads each of them takes. */
  readonly quads: number;
}

export interface Tiling {
  readonly rows: Side;
  readonly columns: Side;
  /** How many invocations take turns along the summed axis for the same results, and add their sums at the end. */
  readonly slices: number;
  /** How many workgroups the whole product takes. */
  readonly tiles: number;
}

/** Two waves on most GPUs, and one on the rest. */
const INVOCATIONS = 64;
/** Keeps both operands' stretches within 12 KiB. */
const WIDEST = 128;
/** A large GPU has about this many cores. With fewer tiles, smaller ones are faster although they load more. */
const ENOUGH_TILES = 96;
const FEW_TILES = 8;
/** The shortest sum that is worth a part of its own, and the longest that one invocation should run. */
const SHORTEST_PART = 256;
const LONGEST_PART = 2 ** 14;
/** A matrix of this many sums has nothing for a workgroup to share. */
const TINY = 32;
/** From this depth on, slices save more loads than adding their sums takes. */
const WORTH_SLICING = 128;
/** Where nothing is shared: a workgroup's invocations, the most of them in a row, and the tiles that fill a processor. */
const UNSHARED = { invocations: 32, across: 8, enoughTiles: 16 };

export function widthOf({ invocations, quads }: Side): number {
  return invocations * quads * QUAD;
}

/** The first of 64×64, 64×32 and 32×32 that fills the device, bent to fit a narrow result. */
export function tilingFor(left: Factor, columnCount: number, target: GpuTarget): Tiling {
  const [matrices, rowCount, depth] = [left.batch, left.free, left.depth].map(
    (axes) => countOf(axes) * (startsDynamic(axes) ? LIKELY_ROWS : 1),
  );
  const tiled = (rows: Side, columns: Side): Tiling => {
    const tiles = matrices * Math.ceil(rowCount / widthOf(rows)) * Math.ceil(columnCount / widthOf(columns));
    return { rows, columns, slices: 1, tiles };
  };
  if (!target.isSharingFast) {
    const columns = unshared(columnCount, UNSHARED.across);
    return tiled(unshared(rowCount, UNSHARED.invocations / columns.invocations), columns);
  }
  const candidates = [
    [2, 2],
    [2, 1],
    [1, 1],
  ].map(([rowQuads, columnQuads]): Tiling => {
    const most = (count: number, quads: number): number =>
      Math.min(powerAbove(count / (quads * QUAD)), WIDEST / (quads * QUAD));
    const down = Math.min(
      most(rowCount, rowQuads),
      INVOCATIONS / Math.min(8, most(columnCount, columnQuads)),
    );
    const rows = { invocations: down, quads: rowQuads };
    const columns = {
      invocations: Math.min(most(columnCount, columnQuads), INVOCATIONS / down),
      quads: columnQuads,
    };
    return tiled(rows, columns);
  });
  const areaOf = ({ rows, columns, tiles }: Tiling): number => tiles * widthOf(rows) * widthOf(columns);
  const smallest = candidates[candidates.length - 1];
  const suits = (it: Tiling): boolean =>
    it.tiles >= ENOUGH_TILES &&
    it.rows.invocations * it.columns.invocations === INVOCATIONS &&
    areaOf(it) <= 1.15 * areaOf(smallest);
  const tiling = candidates.find(suits) ?? smallest;
  return depth >= WORTH_SLICING ? sliced(tiling) : tiling;
}

/** Only registers save loads then, so an invocation takes as many sums as there are, up to 8×8. */
function unshared(count: number, mostInvocations: number): Side {
  const quads = count > QUAD ? 2 : 1;
  return { quads, invocations: Math.min(mostInvocations, powerAbove(count / (quads * QUAD))) };
}

/** The same tile with 8×8 sums to an invocation, which load half as much for each multiplication as 4×4 do. */
function sliced(tiling: Tiling): Tiling {
  const [rows, columns] = [tiling.rows, tiling.columns].map((side) =>
    side.quads === 1 && side.invocations > 1 ? { invocations: side.invocations / 2, quads: 2 } : side,
  );
  const slices = (rows.quads * columns.quads) / (tiling.rows.quads * tiling.columns.quads);
  return { ...tiling, rows, columns, slices };
}

export function planProduct(terms: Terms, product: Product, extent: Extent, target: GpuTarget): Term {
  const { left, right, length } = product;
  const [rows, columns] = [left.free, right.free].map(countOf);
  const isAddressable = extent.size * countOf(left.depth) <= 2 ** 30;
  if (!length && isAddressable && (rows === 1 || rows * columns <= TINY))
    return sumOfProducts(terms, product);
  const tiling = tilingFor(left, columns, target);
  const parted = length ? undefined : inParts(terms, product, tiling, target);
  const tile = { rows: tiling.rows.quads * QUAD, vectors: tiling.columns.quads, lanes: QUAD };
  return (
    parted ??
    terms.make(left.source.dtype, extent, {
      kind: "product",
      left,
      bands: [{ right, columns, tile }],
      depthLength: startsDynamic(left.depth) ? length : undefined,
    })
  );
}

/** Sums stretches of the outermost summed axis as a batch, and then adds them. */
function inParts(
  terms: Terms,
  { left, right }: Product,
  { tiles }: Tiling,
  target: GpuTarget,
): Term | undefined {
  const depth = countOf(left.depth);
  // A handful of tiles wait on memory at each stretch, so even short parts gain.
  const shortest = tiles <= FEW_TILES ? SHORTEST_PART / 4 : SHORTEST_PART;
  const enough = target.isSharingFast ? ENOUGH_TILES : UNSHARED.enoughTiles;
  const idle = tiles < enough / 2 ? Math.min((4 * enough) / tiles, depth / shortest) : 1;
  const wanted = Math.max(idle >= 4 ? idle : 1, depth / LONGEST_PART);
  if (wanted <= 1) return undefined;
  const { size } = left.depth[0];
  const ideal = Math.max(1, Math.floor(size / Math.max(2, wanted)));
  const even = divisorNear(size, ideal, 1.5, (it) => Number((it * (depth / size)) % QUAD !== 0));
  const each = even ?? ideal;
  const parts = Math.floor(size / each);
  const stretches = (first: number, count: number, extent: number): Term => {
    const cut = (factor: Factor): Factor => {
      const [{ stride }, ...inner] = factor.depth;
      return {
        ...factor,
        offset: factor.offset + first * stride,
        batch: [{ size: count, stride: stride * extent }, ...factor.batch],
        depth: [{ size: extent, stride }, ...inner],
      };
    };
    return multiply(terms, { left: cut(left), right: cut(right) });
  };
  const partial = stretches(0, parts, each);
  const head = reduce(terms, partial, "sum", [
    { size: parts, reduced: true },
    { size: partial.size / parts, reduced: false },
  ]);
  const rest = size - parts * each;
  return rest === 0 ? head : terms.binary("add", head, stretches(parts * each, 1, rest));
}
