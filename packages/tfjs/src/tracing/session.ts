// What TensorFlow.js does during one trace. Its tensors hold symbolic ones, its variables are mirrored, and what
// it disposes of is only noted, since a loop's body is traced more than once and a branch may not run.
import * as tf from "@tensorflow/tfjs-core";
import { type HostArray, journal, sizeOf, type Tracer } from "@weft/core/internal";
import type { Tensor } from "@weft/tensor";
import { constant, drawNumber, isTracing, outsideTrace, refuse, snapshot } from "@weft/tensor/internal";
import { unreadable, weftBackend } from "../backend/backend.ts";
import { Cell, isNumeric, type Recipe } from "../backend/cell.ts";
import { filled } from "../kernels/arrays.ts";
import type { Inputs } from "../kernels/index.ts";
import { guard } from "./guards.ts";
import { Mirror } from "./mirror.ts";

export interface Mode {
  /** Whether gradients are Weft's, which go through branches and loops as the tape of TensorFlow.js cannot. */
  differentiatesGraph: boolean;
  readonly isConverted: boolean;
  /** False in a trace that a plain `jit` began. */
  readonly isCompile: boolean;
  /** Whether the user has said that what unconverted code captures never changes. */
  readonly assumesConstant: boolean;
}

function once<Result>(compute: () => Result): () => Result {
  let result: Result | undefined;
  return () => (result ??= compute());
}

export class Session {
  readonly tracer: Tracer | undefined = journal.tracer;
  mode: Mode = { differentiatesGraph: false, isConverted: true, isCompile: false, assumesConstant: false };
  /** The tensors that stand for a transformation's parameters just now, and those of them that have been used. */
  readonly bound = new Map<tf.Tensor, Tensor>();
  readonly used = new Set<tf.Tensor>();
  /** The variables that the traced code has made, other than as an optimiser's state. */
  readonly variables = new Map<tf.Variable, { readonly isInitialised: boolean }>();
  /** The tensors that have been handed to Weft, which makes new ones in their place at each call. */
  readonly handedOver = new Set<tf.Tensor>();
  /** For `refuseUnseenUses`: the data of comparisons that no op has used, and the tensors that layers hold on to. */
  readonly unusedTests = new Set<object>();
  readonly keptByLayers = new Set<tf.Tensor>();
  /** The buffers whose elements are guarded. */
  readonly buffers = new WeakSet<object>();
  readonly #backend = weftBackend();
  readonly #made: tf.Tensor[] = [];
  readonly #guarded = new Set<tf.Tensor>();
  /** What has been disposed of on some path, and on every path. */
  readonly #released = new Set<tf.Tensor>();
  readonly #disposed = new Set<tf.Tensor>();
  readonly #random = Math.random;
  readonly #trap: () => number;
  /** The name of the layer that is being applied, for messages. */
  layer: string | undefined;
  /** Takes the place of `Math.random`, for an op that asks it for a seed. */
  seedFor: (() => number | undefined) | undefined;

  constructor() {
    // As a proxy it still counts as the language's own, so converted code does not guard it.
    Math.random = this.#trap = new Proxy(this.#random, {
      apply: () => (isTracing() ? this.#draw() : this.#random.call(Math)),
    });
  }

  #draw(): unknown {
    const seed = this.seedFor?.();
    if (seed !== undefined) return seed;
    if (this.mode.isConverted) return drawNumber();
    throw refuse(
      "Math.random() is called in a compiled function, where it would give every call the same number.",
      "Draw with tf.randomUniform([]), or pass the number in as tf.scalar(Math.random()).",
    );
  }

  noteMade(tensor: tf.Tensor): void {
    if (!(tensor instanceof tf.Variable)) this.#made.push(journal.created(tensor));
  }

  /** How many tensors the trace has made so far. */
  get mark(): number {
    return this.#made.length;
  }

  /** What has been made since a mark, and kept, and depends on the call: a training step's metrics, for instance. */
  keptSince(mark: number): tf.Tensor[] {
    const isKept = (tensor: tf.Tensor): boolean =>
      tensor.kept && !this.#released.has(tensor) && isNumeric(tensor);
    return this.#made
      .slice(mark)
      .filter((tensor) => isKept(tensor) && this.recipeOf(tensor)?.isDrawn !== false);
  }

  noteDisposed(tensor: tf.Tensor): void {
    this.#released.add(tensor);
    const isCertain = journal.layers.every((layer) => !layer.isConditional);
    if (isCertain || this.variables.has(tensor as tf.Variable)) this.#disposed.add(tensor);
  }

  hasDisposed(tensor: tf.Tensor): boolean {
    return this.#disposed.has(tensor);
  }

  /** The Weft tensor that a `tf.Tensor` stands for, at this point of the trace. */
  valueOf(tensor: tf.Tensor): Tensor {
    this.unusedTests.delete(tensor.dataId);
    const bound = this.bound.get(tensor);
    if (bound !== undefined) {
      this.used.add(tensor);
      return bound;
    }
    if (tensor instanceof tf.Variable) return snapshot(this.mirrorOf(tensor).variable);
    const cell = this.#backend.cellOf(tensor.dataId);
    if (cell.isTraced) return cell.tensor as Tensor;
    if (!this.#guarded.has(tensor)) guard("whether a tensor that it uses is alive", () => !tensor.isDisposed);
    this.#guarded.add(tensor);
    cell.isPinned = true;
    return outsideTrace(() => cell.lastingView(tensor));
  }

  mirrorOf(variable: tf.Variable): Mirror {
    const mirror = Mirror.of(variable);
    if (this.#guarded.has(variable)) return mirror;
    this.#guarded.add(variable);
    mirror.update();
    if (this.variables.has(variable)) return mirror;
    const { trainable } = variable;
    // The check that comes before each call is also the moment to catch up.
    guard(`whether the variable ${variable.name} is alive and as trainable as it was`, () => {
      if (variable.isDisposed || variable.trainable !== trainable) return false;
      mirror.update();
      return true;
    });
    return mirror;
  }

  recipeOf(tensor: tf.Tensor): Recipe | undefined {
    if (tensor instanceof tf.Variable || this.bound.has(tensor)) return undefined;
    const cell = this.#backend.cellOf(tensor.dataId);
    return cell.isTraced ? cell.recipe : { compute: () => cell.lastingView(tensor), isDrawn: false };
  }

  /** Refuses to let the elements be read, unless they are the same at every call. */
  requireKnown(tensor: tf.Tensor, kernel?: string): void {
    if (!isNumeric(tensor) && !(tensor instanceof tf.Variable)) return;
    const recipe = this.recipeOf(tensor);
    if (recipe && !recipe.isDrawn) return void this.valueOf(tensor);
    if (kernel === undefined) throw unreadable(this.layer);
    throw refuse(
      `The kernel ${kernel} cannot be compiled: strings, complex numbers, and sparse and ragged tensors run on the cpu backend.`,
      "Do that part outside the compiled function, and pass its result in.",
    );
  }

  refuseEffect(name: string): never {
    throw refuse(`${name} cannot be compiled.`, "Do that outside the compiled function.");
  }

  tensorOf(value: Tensor, recipe?: Recipe): tf.Tensor {
    return this.#backend.tensorOver(tracedCell(value, recipe));
  }

  /** Zeros and ones are made on the host by TensorFlow.js, and fuse better as a broadcast. */
  constantOf(array: HostArray): tf.Tensor {
    const { data, shape, dtype } = array;
    const isUniform = data.length > 1 && data.every((element) => Object.is(element, data[0]));
    const compute = once(() => constant({ ...array, data: data.slice() }));
    return this.tensorOf(isUniform ? filled(shape, data[0], dtype) : constant(array), {
      compute,
      isDrawn: false,
    });
  }

  /** Records a kernel. Where its inputs have recipes, so do its results: that is how graph models read their shapes. */
  record(
    kernel: (values: Inputs) => Tensor | Tensor[],
    inputs: Readonly<Record<string, tf.Tensor>>,
    { ignoresValues = false, isTest = false } = {},
  ): tf.TensorInfo | tf.TensorInfo[] {
    const entries = Object.entries(inputs);
    const values = Object.fromEntries(entries.map(([key, input]) => [key, this.valueOf(input)]));
    const recipes = ignoresValues ? [] : entries.map(([, input]) => this.recipeOf(input));
    const computeAll = once(() => {
      const known = recipes.map((recipe, at) => [entries[at][0], recipe?.compute()]);
      return [kernel({ ...values, ...(Object.fromEntries(known) as Inputs) })].flat();
    });
    const isDrawn = recipes.some((recipe) => recipe?.isDrawn);
    const store = (result: Tensor, at: number): tf.TensorInfo => {
      const recipe = recipes.includes(undefined) ? undefined : { compute: () => computeAll()[at], isDrawn };
      const info = this.#backend.infoOver(tracedCell(result, recipe));
      if (isTest && !recipe && sizeOf(result.shape) === 1) this.unusedTests.add(info.dataId);
      return info;
    };
    const results = kernel(values);
    return Array.isArray(results) ? results.map(store) : store(results, 0);
  }

  /** Disposes of all that the trace made, as `tidy` would. A constant that was kept gets its value. */
  close(hasRun: boolean): void {
    if (Math.random === this.#trap) Math.random = this.#random;
    for (const tensor of this.#made) {
      const cell = this.#backend.find(tensor.dataId);
      const isKept = tensor.kept && !this.#released.has(tensor) && !this.handedOver.has(tensor);
      if (!isKept || (cell?.isTraced && cell.recipe?.isDrawn !== false)) tensor.dispose();
      else if (cell?.recipe) Object.assign(cell, { tensor: cell.recipe.compute(), isTraced: false });
    }
    for (const [variable, { isInitialised }] of this.variables) {
      if (this.#disposed.has(variable) || !(hasRun || isInitialised)) variable.dispose();
    }
    if (hasRun) for (const tensor of this.#disposed) if (!tensor.isDisposed) tensor.dispose();
  }
}

function tracedCell(value: Tensor, recipe: Recipe | undefined): Cell {
  return Object.assign(new Cell(value), { isTraced: true, isPinned: true, recipe });
}

let latest: Session | undefined;

/** The session of the trace that is on, if one is. */
export function currentSession(): Session | undefined {
  if (!isTracing()) return undefined;
  if (latest && latest.tracer === journal.tracer) return latest;
  // `jit` has given up on the last trace, and is trying again.
  outsideTrace(() => closeSession(false));
  const session = (latest = new Session());
  // `compile` closes its own at once. One that a plain `jit` began has nobody to do so.
  queueMicrotask(() => latest === session && closeSession(true));
  return session;
}

export function closeSession(hasRun: boolean): void {
  const session = latest;
  latest = undefined;
  session?.close(hasRun);
}
