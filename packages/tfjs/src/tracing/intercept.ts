import { allow } from "@weft/core";
import { isTracing } from "@weft/tensor/internal";
import { currentSession, type Session } from "./session.ts";

type Method = (...args: never[]) => unknown;

export interface Call<Self, Original> {
  readonly session: Session;
  readonly self: Self;
  /** The method that was replaced, bound to `self`. */
  readonly original: Original;
}

/**
 * Gives a method of TensorFlow.js another body during traces. It is never put back, because converted code guards
 * the methods that it calls.
 */
export function intercept<Self extends Record<Key, Method>, Key extends string>(
  owner: Self,
  key: Key,
  traced: (call: Call<Self, Self[Key]>, ...args: Parameters<Self[Key]>) => unknown,
): void {
  const method = owner[key];
  owner[key] = function (this: Self, ...args: Parameters<Self[Key]>): unknown {
    if (!isTracing()) return method.apply(this, args);
    const original = method.bind(this) as Self[Key];
    return traced({ session: currentSession() as Session, self: this, original }, ...args);
  } as Self[Key];
  allow(owner[key]);
}
