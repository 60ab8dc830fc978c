// `abs`, `int` and `float`.
import { overloadFor, plainIfKnown } from "../runtime/dispatch.ts";
import { failure, operand, readInteger, readParameter, wrongType } from "./arguments.ts";
import { parseDecimal, parseInteger } from "./number-text.ts";

/** The magnitude of a number, a bigint or each element of a tensor. */
export function abs<Value>(
  value: Value,
): Value extends object | bigint ? (Value extends bigint ? bigint : Value) : number;
export function abs(given: unknown): unknown {
  const value = operand(given);
  if (typeof value === "number" || typeof value === "boolean") return Math.abs(Number(value));
  if (typeof value === "bigint") return value < 0n ? -value : value;
  const overloaded = overloadFor("abs", value)?.(value);
  if (overloaded === undefined) throw wrongType("abs", "a number or a tensor", value);
  return overloaded;
}

type Converted<Value> = Value extends number & object ? Value : number;

/** A number without its fraction, or the integer that a string spells in a base: 2 to 36, or 0 for its prefix. */
export function int<Value = number>(
  value?: Value,
  base?: number | { readonly base?: number },
): Converted<Value>;
export function int(...args: unknown[]): unknown {
  const value = args.length === 0 ? 0 : operand(args[0]);
  const base = readBase(readParameter("int", args[1], "base"));
  const overloaded = overloadFor("int", value)?.(value, base);
  if (overloaded !== undefined) return overloaded;
  if (typeof value === "string") {
    const parsed = parseInteger(value, base ?? 10);
    if (parsed !== undefined) return exactly(parsed);
    const problem = `int() cannot read ${JSON.stringify(value.slice(0, 200))} in base ${base ?? 10}.`;
    throw failure(RangeError, problem, "Give it digits alone. For a fraction, write int(float(text)).");
  }
  if (base !== undefined) throw wrongType("int", "a string, since it has a base", value);
  if (typeof value === "bigint") return exactly(value);
  if (typeof value !== "number" && typeof value !== "boolean")
    throw wrongType("int", "a number or a string", value);
  if (!Number.isFinite(Number(value)))
    throw failure(RangeError, `int() cannot convert ${value}.`, "Test for it first.");
  // An integer has no negative zero.
  return Math.trunc(Number(value)) + 0;
}

function readBase(given: unknown): number | undefined {
  if (given === undefined) return undefined;
  const base = readInteger("int", plainIfKnown(given));
  if (typeof base === "number" && (base === 0 || (base >= 2 && base <= 36))) return base;
  throw failure(RangeError, "int() got a base that is out of range.", "Give it a plain 2 to 36, or 0.");
}

function exactly(integer: bigint): number {
  const number = Number(integer);
  if (Number.isFinite(number) && BigInt(number) === integer) return number;
  throw failure(
    RangeError,
    `int() got ${integer}, which no number holds exactly.`,
    "Use BigInt(), or float() to round.",
  );
}

/** The number that a value is, or that a string spells. */
export function float<Value = number>(value?: Value): Converted<Value>;
export function float(...args: unknown[]): unknown {
  const value = args.length === 0 ? 0 : operand(args[0]);
  if (typeof value === "number" || typeof value === "boolean") return Number(value);
  if (typeof value === "bigint") {
    if (Number.isFinite(Number(value))) return Number(value);
    throw failure(RangeError, "float() got an integer that is too large.", "Keep it a bigint.");
  }
  if (typeof value === "string") {
    const parsed = parseDecimal(value);
    if (parsed !== undefined) return parsed;
    const problem = `float() cannot read ${JSON.stringify(value.slice(0, 200))}.`;
    throw failure(RangeError, problem, 'Give it a decimal number, "inf" or "nan".');
  }
  const overloaded = overloadFor("float", value)?.(value);
  if (overloaded === undefined) throw wrongType("float", "a number or a string", value);
  return overloaded;
}
