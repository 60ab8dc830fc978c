// Tells converted functions from foreign ones. JavaScript has no hook on `if (object)`, so a foreign function
// that branches on a symbolic value would take one side in silence.

export interface FunctionFacts {
  readonly kind: "converted" | "native" | "foreign";
  /** Whether its source has a condition of any kind. */
  readonly hasBranch: boolean;
  /** Whether it may have a pattern among its parameters. */
  readonly destructures: boolean;
  /** Whether one pattern may be inside another. */
  readonly destructuresDeeply: boolean;
  readonly hasDefaults: boolean;
  /** Whether it has a staged body and no other, as a function that staged code made does. */
  readonly isOnlyStaged: boolean;
}

const STRINGS_AND_COMMENTS =
  /\/\/.*|\/\*[^]*?\*\/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`(?:\\.|[^`\\$]|\$(?!\{))*`/g;
const BRANCH =
  /(?<![.\w$])(?:if|while|switch)\s*\(|\bfor\s*\([^;)]*;\s*[^;\s]|&&|\|\||(?<!\?)\?(?![?.])|!(?!=)/;

const PROLOGUE = /\.weftStaging\b|\bweftSwitch(?:On|Now|\.isInUse)\b/;

const facts = new WeakMap<object, FunctionFacts>();

export function factsOf(fn: object): FunctionFacts {
  let known = facts.get(fn);
  if (!known) {
    const source = Function.prototype.toString.call(fn);
    const isNative = /\{\s*\[native code\]\s*\}$/.test(source);
    const hasPrologue = PROLOGUE.test(source);
    const kind = isNative ? "native" : hasPrologue || /\.weftFrame\b/.test(source) ? "converted" : "foreign";
    const start = /^class\b/.test(source) ? /\bconstructor\s*\(([^)]*)/ : /^[^(=]*\(([^)]*)/;
    const parameters = start.exec(source)?.[1] ?? "";
    known = {
      kind,
      destructures: /[{[]/.test(parameters),
      destructuresDeeply: /[{[][^]*[{[]/.test(parameters),
      isOnlyStaged: kind === "converted" && !hasPrologue,
      hasDefaults: parameters.includes("="),
      hasBranch: kind === "foreign" && hasBranchIn(source),
    };
    facts.set(fn, known);
  }
  return known;
}

export function hasBranchIn(source: string): boolean {
  return BRANCH.test(source.replace(STRINGS_AND_COMMENTS, ""));
}

const allowed = new WeakSet<object>();

/**
 * Says that unconverted functions are safe to call with symbolic values. A class brings its methods and the
 * ones it inherits, and an object, such as a module's namespace, the functions and classes in it.
 */
export function allow<Given extends object>(given: Given): Given {
  if (allowed.has(given)) return given;
  allowed.add(given);
  for (const key of Reflect.ownKeys(given)) {
    const property = Object.getOwnPropertyDescriptor(given, key);
    // A module that was compiled to CommonJS has getters for its exports.
    const value: unknown =
      property?.get && Object.hasOwn(given, "__esModule") ? Reflect.get(given, key) : property?.value;
    if (typeof value === "function" || (key === "prototype" && typeof value === "object" && value))
      allow(value);
  }
  const parent: unknown = Object.getPrototypeOf(given);
  if (parent && parent !== Object.prototype && parent !== Function.prototype) allow(parent);
  return given;
}

/** Whether a function has a branch that the converter never saw and that nobody has vouched for. */
export function branchesUnseen(fn: object): boolean {
  return !allowed.has(fn) && factsOf(fn).hasBranch;
}

export function isAllowed(fn: object): boolean {
  return allowed.has(fn);
}
