// Guards on a whole list of things about an object, such as its keys or its prototypes.
import { journal, type Slot, slotOf } from "@weft/core/internal";
import { isOverloaded } from "../dispatch.ts";

/** Guards a list of things about an object. Its slot holds the same copy for as long as they stay the same. */
export function guardAll(owner: object, name: string, list: () => ArrayLike<unknown>): void {
  if (!journal.isOutside(owner)) return;
  const make = (): Slot => {
    let copy: ArrayLike<unknown> = [];
    const get = (): unknown => {
      const now = list();
      if (!hasSameItems(now, copy)) copy = ArrayBuffer.isView(now) ? sliceOf(now) : Array.from(now);
      return copy;
    };
    return { name, owner, exact: true, get, set() {} };
  };
  journal.read(slotOf(owner, `all of ${name}`, make));
}

/** Those that a program may change, the nearest first. */
export function prototypesOf(object: object): object[] {
  const prototypes: object[] = [];
  let at = Object.getPrototypeOf(object) as object | null;
  for (; at && at !== Object.prototype; at = Object.getPrototypeOf(at) as object | null) prototypes.push(at);
  return prototypes;
}

/** Guards what an object inherits from. A new object has its class's prototype, which may have another parent. */
export function guardPrototypes(object: object): void {
  if (!journal.tracer || isOverloaded(object)) return;
  const owner = [object, ...prototypesOf(object)].find((one) => journal.isOutside(one));
  if (owner) guardAll(owner, "the prototype of an object", () => prototypesOf(owner));
}

function sliceOf(view: ArrayLike<unknown>): ArrayLike<unknown> {
  return Uint8Array.prototype.slice.call(view) as ArrayLike<unknown>;
}

function hasSameItems(a: ArrayLike<unknown>, b: ArrayLike<unknown>): boolean {
  if (a.length !== b.length) return false;
  for (let at = 0; at < a.length; at++) if (!Object.is(a[at], b[at])) return false;
  return true;
}
