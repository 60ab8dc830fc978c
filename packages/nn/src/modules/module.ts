import { ArgumentError, describe, journal, overload } from "@weft/core/internal";
import type { Variable } from "@weft/tensor";
import { plain } from "@weft/tensor/internal";
import { read, write } from "../tracked.ts";
import { watchForHidden } from "./hidden.ts";
import { parametersIn } from "./parameters.ts";
import { findAll, SEARCHABLE } from "./walk.ts";

/**
 * A part of a model. Its parameters are the variables in its public fields, and in the modules, arrays, plain
 * objects and Maps that those hold. Nothing is registered: assigning a field is enough.
 */
export class Module {
  readonly #mode = journal.created({ training: true });

  static {
    Object.defineProperty(this.prototype, SEARCHABLE, { value: true });
  }

  /** Whether dropout and batch norm act as in training. Setting it sets that of every module inside, too. */
  get training(): boolean {
    return plain(read(this.#mode, "training"));
  }

  set training(training: boolean) {
    const mode: unknown = plain(training);
    if (typeof mode !== "boolean") {
      throw new ArgumentError(`The training flag must be true or false, but it is ${describe(mode)}.`);
    }
    for (const module of findAll(this, isModule).keys()) write(module.#mode, "training", mode);
  }

  /** Sets the training flag, here and in every module inside. */
  train(training = true): this {
    this.training = training;
    return this;
  }

  /** Clears the training flag, here and in every module inside. */
  eval(): this {
    return this.train(false);
  }

  /** Each parameter once, frozen ones too. */
  parameters(): Variable[] {
    return [...parametersIn("parameters", this).keys()];
  }

  /** The parameters by their dotted paths, such as `blocks.0.attention.qkv.weight`. A tied one has its first. */
  namedParameters(): Map<string, Variable> {
    return new Map(
      [...parametersIn("namedParameters", this)].map(([parameter, [name]]) => [name, parameter]),
    );
  }
}

overload("method", Module)(watchForHidden);

function isModule(value: unknown): value is Module {
  return value instanceof Module;
}
