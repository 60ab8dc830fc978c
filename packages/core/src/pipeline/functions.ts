// The pure functions that an expression may call. Each gives the same result on every engine and target.

type Pure = (...args: never[]) => unknown;

const MATH = Object.getOwnPropertyNames(Math).filter(
  (name) => name !== "random" && typeof Reflect.get(Math, name) === "function",
);

/** Methods of strings, numbers and lists. The receiver is the first operand. */
const METHODS = [
  ...["at", "concat", "includes", "indexOf", "lastIndexOf", "slice", "join", "flat", "toReversed"],
  ...["startsWith", "endsWith", "toLowerCase", "toUpperCase", "trim", "trimStart", "trimEnd", "split"],
  ...["padStart", "padEnd", "repeat", "replace", "replaceAll", "substring", "charAt", "with"],
  ...["toFixed", "toPrecision", "toExponential", "toString"],
];

function method(name: string): Pure {
  return (receiver: unknown, ...args: unknown[]): unknown => {
    const found: unknown =
      receiver === null || receiver === undefined ? undefined : Reflect.get(Object(receiver), name);
    if (typeof found !== "function") throw new TypeError(`${JSON.stringify(receiver)} has no method ${name}`);
    return Reflect.apply(found, receiver, args);
  };
}

/**
 * Any value as text that no target reads anything into: JSON with no `{{` and no `$` in it. An absent value is no
 * text at all, and an infinite number is one too large to be anything else.
 */
export function box(value: unknown): string {
  if (value === undefined) return "";
  if (typeof value === "string") {
    return JSON.stringify(value).replace(/[{}$]/g, (one) => `\\u00${one.charCodeAt(0).toString(16)}`);
  }
  if (Number.isNaN(value)) throw new TypeError("NaN cannot pass from one task to another");
  if (typeof value !== "object" || value === null) return String(value).replace("Infinity", "1e999");
  if (Array.isArray(value)) return `[${value.map((item) => box(item ?? null)).join()}]`;
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return `{${fields.map(([key, field]) => `${box(key)}:${box(field)}`).join()}}`;
}

/** The reverse of `box`. Text that is no JSON, as a person may type for an argument, is that string. */
export function unbox(text: string | undefined): unknown {
  try {
    return text ? JSON.parse(text) : undefined;
  } catch {
    return text;
  }
}

const FUNCTIONS = new Map<string, Pure>([
  ...MATH.map((name): [string, Pure] => [`Math.${name}`, Reflect.get(Math, name) as Pure]),
  ...METHODS.map((name): [string, Pure] => [`.${name}`, method(name)]),
  ...Object.entries<Pure>({
    Number,
    String,
    Boolean,
    "Number.isNaN": Number.isNaN,
    "Number.isFinite": Number.isFinite,
    "Number.isInteger": Number.isInteger,
    "Number.isSafeInteger": Number.isSafeInteger,
    parseInt,
    parseFloat,
    isNaN,
    isFinite,
    "JSON.stringify": JSON.stringify,
    "JSON.parse": JSON.parse,
    typeof: (value: unknown) => typeof value,
    "Array.isArray": Array.isArray,
    "Object.fromEntries": Object.fromEntries,
    box,
    unbox,
    boxEach: (items: unknown[]) => items.map(box),
    unboxEach: (texts: string[]) => texts.map(unbox).filter((item) => item !== undefined),
    items: (iterable: Iterable<unknown>) => [...iterable],
    unwrap: (wrappers: { value?: unknown }[]) => wrappers.map(({ value }) => value),
    range: (length: number) => Array.from({ length }, (_, at) => at),
    // The conversions of KFP's conditions and selectors.
    int: (value: unknown) => {
      const whole = Math.trunc(value === "" || value === null ? NaN : Number(value));
      if (!Number.isFinite(whole)) throw new TypeError(`${JSON.stringify(value)} is not a number`);
      return whole;
    },
    parseJson: (value: unknown): unknown => (typeof value === "string" ? JSON.parse(value) : value),
  }),
]);

export function isPipelineFunction(name: string): boolean {
  return FUNCTIONS.has(name);
}

export function callPipelineFunction(name: string, args: readonly unknown[]): unknown {
  const found = FUNCTIONS.get(name);
  if (!found) throw new TypeError(`there is no function ${name}`);
  return found(...(args as never[]));
}
