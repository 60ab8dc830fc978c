import {
  type BinaryOp,
  type CompareOp,
  type DType,
  type ElementwiseOperation,
  type Fault,
  GraphError,
  type Node,
} from "@weft/core";
import { type Axis, collapsed, countOf, startsDynamic } from "../indexing/axes.ts";
import type { Target } from "../target.ts";
import { rangeFrom } from "./ranges.ts";
import {
  type Body,
  type Check,
  type Definition,
  type Extent,
  isScalar,
  type Layout,
  type Term,
} from "./term.ts";

const SCALAR: Extent = { size: 1 };

export interface ViewOptions {
  readonly offset?: number;
  readonly lookup?: Layout["lookup"];
  /** The size of a dynamic first axis. The default is the source's length. */
  readonly length?: Term;
  readonly guard?: Check;
}

/** Makes terms, in the body that is open now and on behalf of the node that is being translated. */
export class Terms {
  /** Every term, in the order of their ids. */
  readonly all: Term[] = [];
  /** Terms that must be stored, or be in a register, whatever fusion would like. */
  readonly pinned = new Set<Term>();
  /** The least and greatest value of the int32 terms for which that is known. */
  readonly ranges = new Map<Term, readonly [number, number]>();
  body: Body = { parent: undefined, repeats: false, params: [], items: [], results: [] };
  node: Node | undefined;

  constructor(readonly target: Target) {}

  make(dtype: DType, { size, length }: Extent, definition: Definition): Term {
    const empty = size === 0 && definition.kind !== "given";
    const term: Term = {
      ...(empty ? { kind: "literal", value: 0 } : definition),
      ...{ id: this.all.length, dtype, size, length, home: this.body, node: this.node },
    };
    this.all.push(term);
    const range = dtype === "int32" ? rangeFrom(term, this.ranges) : undefined;
    if (range) this.ranges.set(term, range);
    if (term.kind !== "given") this.body.items.push(term);
    return term;
  }

  literal(dtype: DType, value: number, extent: Extent = SCALAR): Term {
    return this.make(dtype, extent, { kind: "literal", value });
  }

  map(dtype: DType, operation: ElementwiseOperation, operands: readonly Term[]): Term {
    const extent = operands.find((operand) => !isScalar(operand)) ?? SCALAR;
    return this.make(dtype, extent, { kind: "map", operation, operands });
  }

  binary(op: BinaryOp, a: Term, b: Term | number): Term {
    return this.map(a.dtype, { op }, [a, typeof b === "number" ? this.literal(a.dtype, b) : b]);
  }

  compare(op: CompareOp, a: Term, b: Term): Term {
    return this.map("bool", { op }, [a, b]);
  }

  view(source: Term, axes: readonly Axis[], options: ViewOptions = {}): Term {
    const { offset = 0, lookup, guard } = options;
    const length = startsDynamic(axes) ? (options.length ?? source.length) : undefined;
    const extent = { size: countOf(axes), length };
    if (source.size === 0) return this.literal(source.dtype, 0, extent);
    if (source.kind === "literal") return this.literal(source.dtype, source.value, extent);
    const layout = { axes: collapsed(axes), offset, lookup };
    const whole = extent.size === source.size && length === source.length;
    if (whole && !guard && !lookup && offset === 0 && isInOrder(layout.axes)) return source;
    return this.make(source.dtype, extent, { kind: "view", source, layout, guard });
  }

  /** The term, certain to be stored. One that is only a view gets a copy here, which others need not wait for. */
  stored(term: Term): Term {
    const copied =
      !isScalar(term) && (term.kind === "view" || term.kind === "literal" || term.kind === "iota");
    const kept = copied ? this.make(term.dtype, term, term) : term;
    this.pinned.add(kept);
    return kept;
  }

  /** A stored copy, even of a term that is stored already. */
  copy(term: Term): Term {
    const layout = { axes: [{ size: term.size, stride: 1 }], offset: 0 };
    const copy = this.make(term.dtype, term, { kind: "view", source: term, layout });
    this.pinned.add(copy);
    return copy;
  }

  /** Ends the run with a fault if `fails` is true. */
  check(fails: Term, fault: Fault, a: Term, b: Term): Check {
    if (!this.node) throw new GraphError("A check needs a node to blame.");
    const check: Check = { kind: "check", node: this.node, fails, fault, a, b };
    this.body.items.push(check);
    return check;
  }

  /** Runs `make` with another body open. */
  within<Made>(body: Body, make: () => Made): Made {
    const { body: outer, node } = this;
    this.body = body;
    const made = make();
    Object.assign(this, { body: outer, node });
    return made;
  }

  /** The outermost body where work on a term is as well done as here: outside the loops that it is fixed in. */
  hoistedFor(term: Term): Body {
    let outermost = this.body;
    for (let body = this.body; body !== term.home && body.parent; body = body.parent) {
      if (body.repeats) outermost = body.parent;
    }
    return outermost;
  }
}

function isInOrder(axes: readonly Axis[]): boolean {
  return axes.every(({ stride }, axis) => stride === countOf(axes.slice(axis + 1)));
}
