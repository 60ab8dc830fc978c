// What JavaScript's operators and statements mean for a symbol. The converter finds these in the container.
import {
  allow,
  ArgumentError,
  branchesUnseen,
  describe,
  journal,
  listOf,
  messageOf,
  overload,
  settle,
} from "@weft/core/internal";
import { StagingError, type Tracer, withStaging } from "@weft/core/internal";
import type { Entry } from "../graph/node.ts";
import {
  entryOf,
  fromEntries,
  headsOf,
  type Input,
  isGroup,
  isSymbol,
  itemOf,
  type Sym,
  SymbolGraph,
} from "../symbol.ts";
import { markNames } from "../graph/scopes.ts";
import { addEffect, after, markEffects, openEffects } from "./effects.ts";
import { BINARY, build, FUNCTIONS, isA, UNARY } from "./operators.ts";
import { lower, operandOf, SymbolFork, SymbolList, SymbolLoop } from "./regions.ts";

const GIVE_BOOLEANS = [
  ...["less", "lessEqual", "greater", "greaterEqual", "equal", "notEqual", "looseEqual", "looseNotEqual"],
  ...["not", "truth"],
];

function apply(name: string, ...operands: unknown[]): Sym {
  return fromEntries([build(name, operands.map(operandOf))]);
}

function callFunction(name: string, args: readonly unknown[]): Sym | undefined {
  const arity = FUNCTIONS.get(name);
  if (arity === undefined || !args.slice(0, arity === 1 ? 1 : undefined).some(isSymbol)) return undefined;
  if (!/max|min|hypot/.test(name)) return apply(name, args[0], ...(arity === 2 ? [args[1]] : []));
  if (args.length === 1) return apply(name === "Math.hypot" ? "Math.abs" : "Number", args[0]);
  return args.reduce((a, b) => apply(name, a, b)) as Sym;
}

overload("symbolic", SymbolGraph)(() => true);
overload("unary", SymbolGraph)((sign, value: Sym) => apply(UNARY[sign], value));
overload("math", SymbolGraph)(callFunction);
overload("abs", SymbolGraph)((value: Sym) => apply("Math.abs", value));
overload("len", SymbolGraph)((value: Sym) => value.length);
overload("if", SymbolGraph)((condition: Sym) => new SymbolFork(condition));
overload("loop", SymbolGraph)((_subject, plan) => new SymbolLoop(plan));
overload("list", SymbolGraph)((_subject, items) => new SymbolList(lower(items)));

overload(
  "binary",
  SymbolGraph,
)((sign, left: unknown, right: unknown) => {
  const isOperand = (value: unknown): boolean =>
    isSymbol(value) || ["number", "boolean"].includes(typeof value);
  const isStrict = sign === "===" || sign === "!==";
  return isStrict && !(isOperand(left) && isOperand(right))
    ? sign === "!=="
    : apply(BINARY[sign], left, right);
});

overload(
  "truth",
  SymbolGraph,
)((value: Sym) => {
  const { node } = entryOf("A condition", value);
  return GIVE_BOOLEANS.some((name) => isA(node, name)) ? value : apply("truth", value);
});

overload(
  "get",
  SymbolGraph,
)((target: Sym, key: unknown): unknown =>
  typeof key === "number" || isSymbol(key) ? itemOf(target, key) : Reflect.get(target, key as PropertyKey),
);

overload(
  "iterate",
  SymbolGraph,
)((subject: Sym) => {
  if (isGroup(subject)) return undefined;
  return { length: subject.length, item: (position) => itemOf(subject, position as Sym), subject };
});

overload(
  "throw",
  SymbolGraph,
)((_subject, error) => {
  const type = error instanceof Error ? error.name : "Error";
  addEffect(build("throw", [], { type, message: messageOf(error) }));
});

/** Stacks symbols along a new first axis. The array's length may depend on a symbol. */
export function stackSymbols(items: readonly Input[]): Sym {
  const list: unknown = listOf(items) ?? items;
  if (list instanceof SymbolList || (Array.isArray(list) && list.length > 0))
    return fromEntries([build("stack", [lower(list)])]);
  throw new ArgumentError(
    `stackSymbols: it needs an array of at least one symbol, but got ${describe(items)}.`,
    {
      fix: "Write stackSymbols([a, b]).",
    },
  );
}

function outputsOf(given: unknown): readonly Entry[] {
  const result = settle(given);
  if (listOf(result)) return headsOf(stackSymbols(result as Input[]));
  if (Array.isArray(result) && result.length > 0) return result.flatMap(outputsOf);
  if (isSymbol(result)) return headsOf(result);
  if (typeof result === "number" || typeof result === "boolean") return [operandOf(result)];
  throw new ArgumentError(`buildSymbol: the function returned ${describe(result)}.`, {
    fix: "Return a symbol, or an array of them for several outputs.",
  });
}

/** Runs a converted function so that its branches and loops over symbols become nodes. An array becomes a group. */
export function buildSymbol(body: () => Input | boolean | readonly (Input | boolean)[]): Sym {
  if (typeof body !== "function" || branchesUnseen(body)) {
    throw new StagingError("buildSymbol: it needs a function that Weft has converted.", {
      fix: "Run the program with `weft run` or a Weft bundler plugin, or pass convert(fn).",
    });
  }
  const closeEffects = openEffects();
  try {
    const outputs = staged(() => outputsOf(body()));
    return fromEntries(outputs.map((output) => after(closeEffects(), output)));
  } finally {
    closeEffects();
  }
}

/** Lets a loop take back the iteration which showed it to be symbolic, with the names and effects that it made. */
const TRACER: Tracer = {
  read: (_slot, value) => value,
  checkpoint() {
    const marks = [markNames(), markEffects()];
    return { emitted: () => 0, rewind: () => marks.forEach((goBack) => goBack()) };
  },
};

function staged<Result>(body: () => Result): Result {
  if (journal.isRecording) return withStaging(true, body);
  const { result, writes } = journal.trace(TRACER, body);
  for (const { slot, value } of writes) slot.set(value);
  return result;
}

[stackSymbols, buildSymbol].forEach(allow);
