// A `tf.Variable` is assigned by pointing it at other storage, which a graph cannot do. So each one that compiled
// code uses has a Weft variable, which is lent to it as its storage and updated in place.
import * as tf from "@tensorflow/tfjs-core";
import { type Variable, variable } from "@weft/tensor";
import { outsideTrace, snapshot } from "@weft/tensor/internal";
import { weftBackend } from "../backend/backend.ts";
import { Cell } from "../backend/cell.ts";

const mirrors = new WeakMap<tf.Variable, Mirror>();

export class Mirror {
  readonly variable: Variable;
  readonly #owner: tf.Variable;
  /** The cell that holds the Weft variable. */
  #lent: Cell | undefined;
  #dataId: object | undefined;

  static of(owner: tf.Variable): Mirror {
    const mirror = mirrors.get(owner) ?? outsideTrace(() => new Mirror(owner));
    mirrors.set(owner, mirror);
    return mirror;
  }

  private constructor(owner: tf.Variable) {
    this.#owner = owner;
    this.variable = variable(weftBackend().cellOf(owner.dataId).lastingView(owner));
  }

  /** Catches up with what eager code has done: it may have assigned the variable, or cloned it. */
  update(): void {
    const owner = this.#owner;
    if (owner.dataId === this.#dataId && this.#lent?.refCount === 1) return;
    outsideTrace(() => {
      const backend = weftBackend();
      this.takeBack();
      this.variable.assign(backend.cellOf(owner.dataId).lastingView(owner));
      this.#lent = Object.assign(new Cell(this.variable), { lender: this });
      tf.engine().disposeTensor(owner);
      owner.dataId = this.#dataId = backend.hold(this.#lent);
      tf.engine().trackTensor(owner, backend);
    });
  }

  /** Leaves the cell with the present value, for whoever else holds it. */
  takeBack(): void {
    const lent = this.#lent;
    if (!lent) return;
    lent.tensor = outsideTrace(() => snapshot(this.variable));
    lent.lender = this.#lent = undefined;
  }
}
