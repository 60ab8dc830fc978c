// The names and attributes that new nodes get.
import { allow, ArgumentError, describe, isRecord } from "@weft/core/internal";
import type { Strings } from "./node.ts";

export interface Scope {
  readonly prefix: string;
  /** The next number for each kind of automatic name. */
  readonly counters: Map<string, number>;
  readonly attrs: Strings;
}

let scope: Scope = { prefix: "", counters: new Map(), attrs: {} };

export function currentScope(): Scope {
  return scope;
}

function within<Result>(caller: string, inner: Scope, body: () => Result): Result {
  const isPausing = /Async|Generator/.test(Object.prototype.toString.call(body));
  if (typeof body !== "function" || isPausing) {
    throw new ArgumentError(`${caller}: it needs a function that neither awaits nor yields.`, {
      fix: "The scope ends when the function returns, so load what it needs beforehand.",
    });
  }
  return inScope(inner, body);
}

export function inScope<Result>(inner: Scope, body: () => Result): Result {
  const outer = scope;
  scope = inner;
  try {
    return body();
  } finally {
    scope = outer;
  }
}

/** Operators made in `body` get a prefix to their names, and automatic names count from 0 again. */
export function nameScope<Result>(prefix: string, body: () => Result): Result {
  if (typeof prefix !== "string") {
    throw new ArgumentError(`nameScope: the prefix is ${describe(prefix)}.`, {
      fix: 'Give a string, such as "encoder_".',
    });
  }
  return within("nameScope", { ...scope, prefix: scope.prefix + prefix, counters: new Map() }, body);
}

/** Nodes made in `body` have these attributes, unless they or an inner scope say otherwise. */
export function attrScope<Result>(attrs: Strings, body: () => Result): Result {
  return within("attrScope", { ...scope, attrs: scopedAttrs("attrScope", attrs) }, body);
}

[nameScope, attrScope].forEach(allow);

export function readAttrs(caller: string, attrs: unknown): Strings {
  const fix = 'Attributes are strings, as in { __lr_mult__: "0.1" }.';
  if (!isRecord(attrs)) throw new ArgumentError(`${caller}: the attributes are ${describe(attrs)}.`, { fix });
  for (const [key, value] of Object.entries(attrs)) {
    if (typeof value !== "string")
      throw new ArgumentError(`${caller}: the attribute ${describe(key)} is ${describe(value)}.`, { fix });
  }
  return { ...attrs } as Strings;
}

export function scopedAttrs(caller: string, attrs?: unknown): Strings {
  return attrs === undefined ? scope.attrs : { ...scope.attrs, ...readAttrs(caller, attrs) };
}

/** The given name in this scope, or else the next automatic one for the operator. */
export function scopedName(operator: string, given?: string): string {
  if (given !== undefined) return scope.prefix + given;
  const kind = operator.slice(operator.lastIndexOf(".") + 1).toLowerCase();
  const count = scope.counters.get(kind) ?? 0;
  scope.counters.set(kind, count + 1);
  return `${scope.prefix}${kind}${count}`;
}

/** Keeps automatic names clear of one that was loaded. */
export function reserveName(operator: string, name: string): void {
  const kind = operator.slice(operator.lastIndexOf(".") + 1).toLowerCase();
  const start = scope.prefix + kind;
  const number = name.startsWith(start) ? name.slice(start.length) : "";
  if (/^\d{1,9}$/.test(number))
    scope.counters.set(kind, Math.max(scope.counters.get(kind) ?? 0, Number(number) + 1));
}

/** Gives a function that frees the automatic names used from now on, for a loop body that is traced again. */
export function markNames(): () => void {
  const { counters } = scope;
  const before = new Map(counters);
  return () => {
    counters.clear();
    before.forEach((count, kind) => counters.set(kind, count));
  };
}
