// Run-time errors. ONNX has no assertion, but a `Gather` out of range must fail, so a check is one whose name is the
// message. Each gives a zero that the next one adds in: that keeps them in order, and no runtime can drop one as unused.
import type { GraphWriter, Term } from "./writer.ts";

export class Checks {
  /** An int64 zero that exists once every check so far has passed. Unset before the first. */
  passed: Term | undefined;
  readonly #w: GraphWriter;

  constructor(w: GraphWriter) {
    this.#w = w;
  }

  /** Ends the run if any element of `wrong` is true. */
  refuse(wrong: Term, message: string): void {
    const w = this.#w;
    const count = w.op("ReduceSum", [w.cast(wrong, "int64")], { keepdims: 0 });
    const passed = w.fresh("int64", "checked");
    w.add("Gather", [w.vector("int64", [0]), this.delayInteger(count)], [passed], {}, message);
    this.passed = passed;
  }

  /** The same int64s, but only after the checks so far. */
  delayInteger(x: Term): Term {
    return this.passed ? this.#w.op("Add", [x, this.passed]) : x;
  }

  /** The same for any tensor. */
  delay(x: Term): Term {
    if (!this.passed) return x;
    const shape = this.delayInteger(this.#w.op("Shape", [x], {}, "int64"));
    return this.#w.op("Reshape", [x, shape], { allowzero: 1 });
  }
}
