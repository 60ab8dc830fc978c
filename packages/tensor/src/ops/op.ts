// What makes a function an op: whatever goes wrong inside it, however deep, is reported under the name that
// the user called.
import {
  allow,
  ArgumentError,
  cursor,
  type ErrorDetails,
  formatShape,
  List,
  type Shape,
  ShapeError,
  type Site,
  userSite,
  WeftError,
} from "@weft/core/internal";
import { context } from "../runtime/block.ts";
import { limits, refuseFloat64In } from "../runtime/capabilities.ts";
import { isTensor, snapshot } from "../runtime/index.ts";
import { running, TensorObject, unwrap, wrap } from "../runtime/tensor.ts";

export type ErrorClass = new (problem: string, details?: ErrorDetails) => WeftError;

const ops = new WeakSet<object>();

/** The op that the user called. */
export function opName(): string {
  return running.op ?? "tensor";
}

/** A body with default or rest parameters must say how many arguments it takes at most. */
export function op<Body extends (...args: never[]) => unknown>(
  name: string,
  body: Body,
  arity = body.length || Infinity,
): Body {
  const named = (...args: never[]): unknown => {
    if (running.op !== undefined) return body(...args);
    running.op = name;
    const { site } = cursor;
    if (context.block) cursor.site = siteCalling(name);
    try {
      if (args.length > arity) refuseSurplus(args, arity);
      const result = body(...args);
      if (limits.lacksFloat64) refuseFloat64In(name, args, result);
      if (!Array.isArray(result) || !isTensor(result[0])) return apartFrom(args, result);
      const inputs = args.flat();
      return result.map((part) => apartFrom(inputs, part));
    } catch (error) {
      if (error instanceof WeftError) rename(error, name);
      throw error;
    } finally {
      running.op = undefined;
      cursor.site = site;
    }
  };
  ops.add(named);
  return allow(Object.defineProperty(named, "name", { value: name })) as Body;
}

/** Whether a function is an op, and so must not be given a callback's further arguments. */
export function isOp(fn: object): boolean {
  return ops.has(fn);
}

/** `maximum(a, b, c)` must not drop `c`, nor `round(x, 2)` the 2. But `map` and `reduce` add an index and the array. */
function refuseSurplus(args: readonly unknown[], arity: number): void {
  const last = args.at(-1);
  const isCallback = args.length === arity + 2 && (Array.isArray(last) || last instanceof List);
  if (isCallback || args.slice(arity).every((arg) => arg === undefined)) return;
  throw opError(
    ArgumentError,
    `expected ${arity} argument${arity > 1 ? "s" : ""} at most, but got ${args.length}.`,
    "Leave the others out. If it is a callback, wrap it in an arrow function.",
  );
}

/** The op's nodes keep this site, so that they fail under its name when the graph runs. */
function siteCalling(callee: string): Site | undefined {
  const site = userSite();
  return site && { ...site, callee };
}

/** An op with nothing to do still gives a tensor of its own, which neither `assign` nor `using` ties to its input. */
function apartFrom(inputs: readonly unknown[], result: unknown): unknown {
  if (!isTensor(result) || !inputs.includes(result)) return result;
  const source = unwrap(snapshot(result));
  if (source.block) return wrap(source);
  source.shared = true;
  return wrap(Object.assign(new TensorObject(source), source, { held: false }));
}

/** A primitive starts its messages with its own name. */
function rename(error: WeftError, name: string): void {
  const message = error.message.replace(/^\w+(?=: | takes )/, name);
  error.stack = error.stack?.replace(error.message, () => message);
  error.message = message;
}

export function opError(kind: ErrorClass, problem: string, fix: string): WeftError {
  return new kind(`${opName()}: ${problem}`, { fix });
}

export function mismatch(a: Shape, b: Shape, why: string, fix: string): WeftError {
  return opError(ShapeError, `the shapes ${formatShape(a)} and ${formatShape(b)} ${why}.`, fix);
}
