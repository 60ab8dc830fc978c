// Arithmetic on numbers that are held in parts. Whether a number is whole is found when the graph runs, since
// `n / 2` may be either. Each op is done both in integers and in float32, and the float tells if the integer wrapped.
import {
  type CompareOp,
  type DType,
  DTypeError,
  type HostArray,
  type NodeOf,
  type Operation,
  type Site,
  type Value,
} from "@weft/core";
import type { Emitter } from "../ir/emitter.ts";
import type { Parts } from "./packing.ts";

const INT32_END = 2 ** 31;

/** Up to here, float32 holds every whole number. */
const FLOAT32_END = 2 ** 24;

/** A whole number's size, which is `exact` if it is below 2^32. */
interface Magnitude {
  readonly word: Value;
  readonly exact: Value;
}

/** Emits the arithmetic of one node. */
export class Arithmetic {
  readonly #emitter: Emitter;
  readonly #backend: string;
  readonly #node: { readonly op: string; readonly site?: Site };

  constructor(emitter: Emitter, backend: string, node: { readonly op: string; readonly site?: Site }) {
    this.#emitter = emitter;
    this.#backend = backend;
    this.#node = node;
  }

  from(x: Value): Parts {
    const e = this.#emitter;
    const [float, int] = [e.cast(x, "float32"), e.cast(x, "int32")];
    if (x.type.dtype !== "float32") return { float, int, whole: e.broadcastLike(e.scalar(true, "bool"), x) };
    return { float, int, whole: this.#and(e.binary("eq", e.unary("floor", x), x), this.#inRange(x)) };
  }

  to({ float, int, whole }: Parts, dtype: DType): Value {
    const e = this.#emitter;
    const rounded = e.cast(float, dtype);
    if (dtype !== "int32" && dtype !== "uint32") return rounded;
    const word = e.cast(int, dtype);
    const isHeld = this.#and(whole, e.binary("eq", e.cast(word, "float32"), float));
    const isSmall = this.#inRange(float);
    const isTruncated = dtype === "int32" ? isSmall : this.#and(isSmall, e.binary("le", 0, float));
    return e.select(e.binary("or", isHeld, isTruncated), word, rounded);
  }

  select(test: Value, a: Parts, b: Parts): Parts {
    const e = this.#emitter;
    return {
      float: e.select(test, a.float, b.float),
      int: e.select(test, a.int, b.int),
      whole: e.select(test, a.whole, b.whole),
    };
  }

  negate({ float, int, whole }: Parts): Parts {
    return { float: this.#emitter.unary("neg", float), int: this.#emitter.unary("neg", int), whole };
  }

  abs({ float, int, whole }: Parts): Parts {
    const e = this.#emitter;
    return { float: e.unary("abs", float), int: this.#negateIf(e.binary("lt", float, 0), int), whole };
  }

  floor(x: Parts): Parts {
    const e = this.#emitter;
    const int = e.sub(x.int, e.cast(e.binary("lt", x.float, 0), "int32"));
    const below = this.#exactly(this.#inRange(x.float), int, e.cast(int, "float32"), x.float);
    return this.select(x.whole, x, below);
  }

  /** Numbers whose floats differ are ordered as those are. The other parts settle a tie. */
  compare(op: CompareOp, a: Parts, b: Parts): Value {
    const e = this.#emitter;
    const fraction = ({ float, whole }: Parts): Value =>
      e.select(whole, 0, e.select(e.binary("lt", float, 0), e.scalar(-1, "int32"), 1));
    const order = e.add(e.mul(e.sub(a.int, b.int), 2), e.sub(fraction(a), fraction(b)));
    const hasInts = e.binary("or", this.#and(a.whole, b.whole), this.#inRange(a.float));
    const isTie = this.#and(e.binary("eq", a.float, b.float), hasInts);
    return e.select(isTie, e.binary(op, order, 0), e.binary(op, a.float, b.float));
  }

  extreme(op: "min" | "max", a: Parts, b: Parts): Parts {
    const e = this.#emitter;
    const float = e.binary(op, a.float, b.float);
    const chosen = this.select(op === "min" ? this.compare("lt", a, b) : this.compare("lt", b, a), a, b);
    return { float, int: chosen.int, whole: this.#and(chosen.whole, e.binary("eq", float, float)) };
  }

  /** An operation that is right in its low 32 bits when it is done on those alone, if `areWhole`. */
  checked(operation: Operation, operands: readonly Parts[], areWhole: Value): Parts {
    const e = this.#emitter;
    const [float, int] = (["float", "int"] as const).map(
      (part) =>
        e.emitAll(
          operation,
          operands.map((operand) => operand[part]),
        )[0],
    );
    const near = e.cast(int, "float32");
    // An integer that wrapped is off by 2^32 or more, which is far more than the float can be.
    this.#refuseIf(this.#and(areWhole, e.unary("not", this.#inRange(e.sub(float, near)))), float);
    return this.#exactly(areWhole, int, near, float);
  }

  wrapping(op: "add" | "sub" | "mul" | "pow", a: Parts, b: Parts): Parts {
    const isNatural = op === "pow" ? [this.#emitter.binary("le", 0, b.float), this.#inRange(b.float)] : [];
    return this.checked({ op }, [a, b], this.#and(a.whole, b.whole, ...isNatural));
  }

  divide(a: Parts, b: Parts): Parts {
    const e = this.#emitter;
    const float = e.div(a.float, b.float);
    const [x, y] = [this.#magnitude(a), this.#magnitude(b)];
    const areWhole = this.#and(a.whole, b.whole, e.cast(b.float, "bool"));
    const isExact = this.#and(areWhole, x.exact, y.exact);
    const wouldRound = e.binary("le", FLOAT32_END, e.unary("abs", float));
    this.#refuseIf(this.#and(areWhole, e.unary("not", isExact), wouldRound), a.float);
    const quotient = this.#signed(e.div(x.word, y.word), e.binary("lt", float, 0), float, isExact);
    const whole = e.binary("eq", e.binary("rem", x.word, y.word), 0);
    // Past 2^24 the float of the integer part is the nearer one, and it keeps the order of `compare`.
    const nearest = e.select(e.binary("or", whole, wouldRound), quotient.float, float);
    return this.select(isExact, { float: nearest, int: quotient.int, whole }, quotient);
  }

  remainder(a: Parts, b: Parts): Parts {
    const e = this.#emitter;
    const [x, y] = [this.#magnitude(a), this.#magnitude(b)];
    const areWhole = this.#and(a.whole, b.whole, e.cast(b.float, "bool"));
    const isLess = e.binary("lt", e.unary("abs", a.float), e.unary("abs", b.float));
    // Bitwise operators take a number modulo 2^32, which its low bits answer at any size.
    const takesLowBits = this.#and(e.binary("eq", b.float, 2 ** 32), e.binary("eq", b.int, 0));
    const isExact = this.#and(areWhole, e.binary("or", takesLowBits, this.#and(x.exact, y.exact)));
    this.#refuseIf(this.#and(areWhole, e.unary("not", e.binary("or", isExact, isLess))), a.float);
    const word = e.select(takesLowBits, x.word, e.binary("rem", x.word, y.word));
    const float = e.binary("rem", a.float, b.float);
    return this.select(isLess, a, this.#signed(word, e.binary("lt", a.float, 0), float, isExact));
  }

  /** The least or greatest along some axes. */
  reduceExtreme({ op, reducer, axes }: NodeOf<"reduce">, x: Parts): Parts {
    const e = this.#emitter;
    const float = e.emit({ op, reducer, axes }, [x.float]);
    const kept = x.float.type.shape.map((size, axis) => (axes.includes(axis) ? 1 : size));
    const isBest = e.binary("eq", x.float, e.reshape(float, kept));
    const int = e.reduce(
      reducer,
      e.select(isBest, x.int, reducer === "min" ? INT32_END - 1 : -INT32_END),
      axes,
    );
    const isCandidate = this.#and(isBest, e.binary("eq", x.int, e.reshape(int, kept)));
    return { float, int, whole: e.reduce("max", this.#and(isCandidate, x.whole), axes) };
  }

  /** Sorting is stable, so an earlier sort by the integers settles the floats' ties. */
  argsort({ op, descending }: NodeOf<"argsort">, x: Parts): Value {
    const e = this.#emitter;
    const axis = x.float.type.shape.length - 1;
    const pick = (from: Value, order: Value): Value =>
      e.emit({ op: "gather", axis, batchDims: axis }, [from, order]);
    const first = e.emit({ op, descending }, [x.int]);
    return pick(first, e.emit({ op, descending }, [pick(x.float, first)]));
  }

  /** The whole number `int` where `isExact`, and else `float`. Where they agree, the float has a zero's sign. */
  #exactly(isExact: Value, int: Value, near: Value, float: Value): Parts {
    const e = this.#emitter;
    const exact = { float: e.select(e.binary("eq", near, float), float, near), int, whole: isExact };
    return this.select(isExact, exact, this.from(float));
  }

  #magnitude(x: Parts): Magnitude {
    const e = this.#emitter;
    const { float, int } = this.abs(x);
    const word = e.cast(int, "uint32");
    return { word, exact: e.binary("eq", e.cast(word, "float32"), float) };
  }

  #signed(word: Value, isNegative: Value, float: Value, isExact: Value): Parts {
    const e = this.#emitter;
    const int = this.#negateIf(isNegative, e.cast(word, "int32"));
    return this.#exactly(isExact, int, this.#negateIf(isNegative, e.cast(word, "float32")), float);
  }

  #negateIf(test: Value, x: Value): Value {
    return this.#emitter.select(test, this.#emitter.unary("neg", x), x);
  }

  #inRange(float: Value): Value {
    return this.#emitter.binary("lt", this.#emitter.unary("abs", float), INT32_END);
  }

  #and(...tests: Value[]): Value {
    return tests.reduce((a, b) => this.#emitter.binary("and", a, b));
  }

  #refuseIf(overflows: Value, float: Value): void {
    const e = this.#emitter;
    const { op, site } = this.#node;
    const axes = [...overflows.type.shape.keys()];
    const template = [
      `${site?.callee ?? op}: a whole number of size about `,
      ` overflows int32, which holds whole numbers on the ${this.#backend} backend.`,
    ];
    const handler = ([{ data }]: readonly HostArray[]): never => {
      throw new DTypeError(template.join(data[0].toPrecision(4)), {
        // An eager op's graph serves many lines, and has none of its own.
        ...(site && { site }),
        fix: "Keep it below 2 ** 31, wrap it with Math.imul, make it a float32 tensor, or use a backend with float64.",
      });
    };
    const failing = e.region([], () => {
      const size = e.reduce("max", e.select(overflows, e.unary("abs", float), 0), axes);
      e.emitAll({ op: "fail", errorName: "DTypeError", template, handler }, [size]);
      return [];
    });
    e.emitAll({ op: "if", regions: [failing, e.region([], () => [])] }, [e.reduce("max", overflows, axes)]);
  }
}
