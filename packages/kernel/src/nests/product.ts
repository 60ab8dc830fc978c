// The loop nest of a contraction: for each panel of columns, for each stretch of the summed axis that stays
// in the cache, for each tile of rows, one register tile.
import { bytesOf, DYNAMIC } from "@weft/core";
import { countOf, locate } from "../indexing/axes.ts";
import { divisorNear } from "../indexing/divisors.ts";
import { Position } from "../indexing/position.ts";
import type { Code } from "../loops/code.ts";
import { add, binary, div, literal, mul, type Operand, scalar, sub, vector } from "../loops/expressions.ts";
import type { Expression, Variable } from "../loops/program.ts";
import { multiplyTile } from "../loops/tile.ts";
import type { Target } from "../target.ts";
import type { Band, TermOf } from "../terms/term.ts";
import { count, known, type Share } from "./counting.ts";
import { Evaluator, indexOf, type Place, type Surroundings } from "./evaluator.ts";

/** Some rows of one matrix of the batch. */
interface Rows {
  readonly matrix: Position;
  readonly first: Position;
  readonly count: Operand;
}

/** Some of the outermost summed axis. Any but the first adds to what is stored. */
interface Stretch {
  readonly number: Position;
  readonly first: Position;
  readonly count: Operand;
}

export class ProductNest {
  readonly #rows: number;
  readonly #columns: number;

  constructor(
    readonly code: Code,
    readonly product: TermOf<"product">,
    readonly destination: Place,
    readonly surroundings: Surroundings,
    readonly target: Target,
  ) {
    this.#rows = countOf(product.left.free);
    this.#columns = product.bands.reduce((sum, { columns }) => sum + columns, 0);
  }

  write({ start, count: blocks, blocks: total = 1 }: Share): void {
    const { batch } = this.product.left;
    const unit = (batch.length > 0 ? countOf(batch) : this.#rows) / total;
    const [first, extent] = [start.times(unit), mul(blocks, unit)];
    if (batch.length === 0) return this.#bands({ matrix: Position.at(0), first, count: extent });
    count(this.code, "matrix", 0, extent, (matrix) => {
      this.#bands({ matrix: first.plus(matrix), first: Position.at(0), count: this.#rows });
    });
  }

  #bands(rows: Rows): void {
    let start = 0;
    for (const band of this.product.bands) {
      const width = band.tile.vectors * band.tile.lanes;
      count(this.code, "panel", 0, Math.ceil(band.columns / width), (panel) => {
        this.#stretches(band, (stretch) => {
          this.#tiles(rows, band.tile.rows, (tile) =>
            this.#tile(band, start, panel.times(width), rows.matrix, tile, stretch),
          );
        });
      });
      start += band.columns;
    }
  }

  #stretches({ tile }: Band, write: (stretch: Stretch) => void): void {
    const { left, depthLength, dtype } = this.product;
    const { size } = left.depth.at(0) ?? { size: 1 };
    const zero = Position.at(0);
    if (size === DYNAMIC && depthLength) {
      return write({ number: zero, first: zero, count: indexOf(this.code, this.surroundings, depthLength) });
    }
    const bytes = countOf(left.depth.slice(1)) * tile.vectors * tile.lanes * bytesOf(dtype);
    const room = this.target.l2Bytes / 8;
    const ideal = Math.ceil(size / Math.ceil((size * bytes) / room));
    const length = divisorNear(size, ideal, 1.4) ?? ideal;
    count(this.code, "stretch", 0, Math.ceil(size / length), (number) => {
      const first = number.times(length);
      write({
        number,
        first,
        count: size % length === 0 ? length : binary("min", length, sub(size, first.spell())),
      });
    });
  }

  /** Cuts rows into tiles of nearly equal height. If their number is not known, the last repeats a row. */
  #tiles(rows: Rows, tallest: number, write: (tile: readonly Position[]) => void): void {
    const { code } = this;
    const tile = (height: number, rowAt: (row: number) => Position): void =>
      write(Array.from({ length: height }, (_, row) => rows.first.plus(rowAt(row))));
    const total = known(rows.count);
    if (total === undefined) {
      count(code, "tile", 0, div(add(rows.count, tallest - 1), tallest), (number) => {
        const clamped = (row: number): Expression =>
          binary("min", number.times(tallest).plus(row).spell(), sub(rows.count, 1));
        tile(tallest, (row) => Position.of(code.let("row", clamped(row))));
      });
      return;
    }
    if (total === 0) return;
    const tiles = Math.ceil(total / tallest);
    const [short, tall] = [Math.floor(total / tiles), total % tiles];
    count(code, "tile", 0, tall, (number) => tile(short + 1, (row) => number.times(short + 1).plus(row)));
    count(code, "tile", 0, tiles - tall, (number) =>
      tile(short, (row) => number.times(short).plus(tall * (short + 1) + row)),
    );
  }

  /** `panel` is its first column within the band, and `start` the band's within the product. */
  #tile(
    band: Band,
    start: number,
    panel: Position,
    matrix: Position,
    rows: readonly Position[],
    stretch: Stretch,
  ): void {
    const { code, surroundings } = this;
    const { left, dtype } = this.product;
    const { right, tile } = band;
    const { lanes } = tile;
    const lanesIn = (column: number, columns: number): number => Math.min(lanes, columns - column * lanes);
    const columnAt = (column: number): Position => panel.plus(column * lanes);
    /** A vector of which only some lanes exist. */
    const partly = (present: number, at: (lane: Position) => Expression): Expression => {
      if (present === lanes) return at(Position.lanes(lanes));
      return vector(
        Array.from({ length: lanes }, (_, lane) =>
          lane < present ? at(Position.at(lane)) : literal(0, scalar(dtype)),
        ),
      );
    };

    const sums = multiplyTile(code, dtype, { ...tile, rows: rows.length }, (addProduct) => {
      const descend = (axis: number, inLeft: Position, inRight: Position): void => {
        if (axis < left.depth.length) {
          count(code, "k", 0, axis === 0 ? stretch.count : left.depth[axis].size, (counter) => {
            const k = axis === 0 ? stretch.first.plus(counter) : counter;
            descend(
              axis + 1,
              inLeft.plus(k.times(left.depth[axis].stride)),
              inRight.plus(k.times(right.depth[axis].stride)),
            );
          });
          return;
        }
        const evaluator = new Evaluator(code, surroundings, lanes);
        addProduct(
          (row) => evaluator.at(left.source, inLeft.plus(locate(left.free, rows[row]))),
          (column) =>
            partly(lanesIn(column, countOf(right.free)), (lane) =>
              evaluator.at(right.source, inRight.plus(locate(right.free, columnAt(column).plus(lane)))),
            ),
        );
      };
      descend(
        0,
        locate(left.batch, matrix).plus(left.offset),
        locate(right.batch, matrix).plus(right.offset),
      );
    });

    const everySum = (write: (sum: Variable, at: Position, present: number) => void): void =>
      sums.forEach((line, row) => {
        const first = matrix.times(this.#rows).plus(rows[row]).times(this.#columns).plus(start);
        line.forEach((sum, column) =>
          write(sum, first.plus(columnAt(column)), lanesIn(column, band.columns)),
        );
      });
    const later = stretch.number.spell();
    if (known(later) === undefined) {
      code.if(binary("lt", 0, later), () => {
        const stored = new Evaluator(code, surroundings, lanes);
        everySum((sum, at, present) =>
          code.assign(
            sum,
            add(
              sum,
              partly(present, (lane) => stored.at(this.product, at.plus(lane))),
            ),
          ),
        );
      });
    }
    const evaluator = new Evaluator(code, surroundings, lanes);
    everySum((sum, at, present) =>
      evaluator.store(this.destination, at.plus(Position.lanes(lanes)), sum, false, present),
    );
  }
}
