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
