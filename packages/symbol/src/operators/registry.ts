// Operators by name, and the functions that make symbols of them.
import {
  allow,
  ArgumentError,
  branchesUnseen,
  checkOptions,
  type Container,
  container as shared,
  describe,
  listNames,
} from "@weft/core/internal";
import {
  type Operator,
  Operators,
  type OptionType,
  type RegistrationOptions,
  RegistryError,
} from "@weft/core";
import { composeAtom } from "../graph/compose.ts";
import { readName } from "../graph/arguments.ts";
import { blaming, type Strings } from "../graph/node.ts";
import { currentScope, scopedAttrs } from "../graph/scopes.ts";
import { fromAtom, fromNode, type Input, isSymbol, readInputs, splitArguments, type Sym } from "../symbol.ts";
import { applyOptions, numbered } from "./application.ts";
import { formatOption } from "./option-types.ts";

type Types = Readonly<Record<string, OptionType>>;

/** The options as an operator's own functions get them. */
export type ParsedOptions<Given extends Types> = {
  readonly [Key in keyof Given]: Given[Key] extends OptionType<infer Value> ? Value : never;
};

type Optional<Given extends Types> = {
  [Key in keyof Given]: Given[Key] extends { readonly default: unknown } ? Key : never;
}[keyof Given];

/** The last argument of an operator: its options, the node's name and attributes, and inputs by keyword. */
export type Keywords<Given extends Types = Record<never, never>, Counter = never> = Partial<
  ParsedOptions<Given>
> &
  Omit<ParsedOptions<Given>, Optional<Given> | (Counter & string)> & {
    readonly name?: string;
    readonly attrs?: Strings;
    readonly [input: string]: unknown;
  };

/** Makes a node. With no inputs at all it gives an atomic symbol, to be composed later. */
export type OperatorFunction<Last = Keywords> = (
  ...args: [...Input[], Last] | (Record<never, never> extends Last ? Input[] : never)
) => Sym;

/** An `Operator` whose functions get their options typed by `options`. */
export type OperatorDefinition<Given extends Types, Tensor, Counter extends string = never> = Omit<
  Operator<ParsedOptions<NoInfer<Given>>, Tensor>,
  "options"
> & { readonly options?: Given; readonly countedBy?: Counter };

/** The options of `registerOperator` for a plain tensor function. */
export interface TensorFunctionOptions extends RegistrationOptions {
  /** The default is "data" for a function of one parameter, and else "arg0", "arg1"... */
  readonly inputs?: readonly string[];
  /** For a function that returns an array. */
  readonly outputs?: readonly string[];
}

function functionFor(operator: Operator): OperatorFunction {
  const types = operator.options ?? {};
  const make = (...args: unknown[]): Sym => {
    const [positional, { name, attrs, ...keywords }] = splitArguments(args);
    const text: [string, string][] = [];
    const inputs: [string, unknown][] = [];
    for (const [key, value] of Object.entries(keywords)) {
      if (value === undefined) continue;
      const written = formatOption(value);
      const isOption = Object.hasOwn(types, key);
      if (isOption && written === undefined) {
        throw new ArgumentError(`${operator.name}: the option ${key} is ${describe(value)}.`, {
          fix: `Give ${types[key].expected}.`,
        });
      }
      const isInput = !isOption && (written === undefined || takesInput(operator, key));
      if (isInput || isSymbol(value)) inputs.push([key, value]);
      else text.push([key, written as string]);
    }
    const atom = {
      operator,
      text: Object.fromEntries(text),
      name: name === undefined ? undefined : readName(operator.name, name),
      attrs: scopedAttrs(operator.name, attrs),
      scope: currentScope(),
    };
    const given = readInputs(operator.name, positional, Object.fromEntries(inputs));
    if (Object.keys(given).length > 0) return fromNode(composeAtom(atom, given));
    const counted = operator.countedBy ? { [operator.countedBy]: "1", ...atom.text } : atom.text;
    const applied = blaming(
      () => operator.name,
      () => applyOptions(operator, counted),
    );
    return applied.inputs.length === 0 ? fromNode(composeAtom(atom, [])) : fromAtom(atom);
  };
  return allow(Object.defineProperty(make, "name", { value: operator.name }));
}

function takesInput({ inputs }: Operator, key: string): boolean {
  return typeof inputs === "function" ? key === "data" : inputs.includes(key);
}

/** The function that makes nodes of a registered operator. */
export function operator(name: string, options?: { readonly container?: Container }): OperatorFunction {
  const { container = shared } = checkOptions("operator", options, ["container"]);
  const operators = container.resolve(Operators);
  const found = operators.find(name);
  if (found) return functionFor(found);
  const stem = String(name).toLowerCase().slice(0, 4);
  const alike = operators.names().filter((known) => known.toLowerCase().includes(stem));
  throw new RegistryError(`There is no operator ${describe(name)}.`, {
    fix:
      alike.length > 0
        ? `Those with names like it are ${listNames(alike)}.`
        : 'Import "@weft/mxnet" for the standard operators, or add your own with registerOperator.',
  });
}

const FIELDS = [
  ...["name", "aliases", "options", "inputs", "outputs", "countedBy", "auxiliary", "labels"],
  ...["check", "inferShape", "inferDType", "compute", "loss", "flops"],
] as (keyof Operator)[];

/** Makes a tensor function an operator. Its shapes, dtypes and gradient come from tracing it. */
export function registerOperator(
  name: string,
  fn: (...inputs: never[]) => unknown,
  options?: TensorFunctionOptions,
): OperatorFunction;
/** Registers an operator that has options, state or rules of its own. */
export function registerOperator<
  Tensor,
  Given extends Types = Record<never, never>,
  Counter extends string = never,
>(
  definition: OperatorDefinition<Given, Tensor, Counter>,
  options?: RegistrationOptions,
): OperatorFunction<Keywords<Given, Counter>>;
export function registerOperator(first: unknown, second?: unknown, third?: TensorFunctionOptions): unknown {
  if (typeof first !== "string")
    return register(first as Operator, second as RegistrationOptions | undefined);
  const fn = readFunction(first, second);
  const { inputs, outputs, ...registration } = checkOptions("registerOperator", third, [
    "inputs",
    "outputs",
    "replace",
    "container",
  ]);
  const names = inputs ?? (fn.length === 1 ? ["data"] : numbered("arg", fn.length));
  const compute = allow((tensors: unknown[]) => fn(...tensors));
  return register({ name: first, inputs: names, outputs, compute }, registration);
}

function readFunction(name: string, fn: unknown): (...inputs: unknown[]) => unknown {
  if (typeof fn !== "function") {
    throw new ArgumentError(`registerOperator: ${name} is computed by ${describe(fn)}.`, {
      fix: "Give a function of tensors.",
    });
  }
  if (branchesUnseen(fn)) {
    throw new ArgumentError(
      `registerOperator: ${name} has a branch or a loop, but Weft has not converted it.`,
      {
        fix: "Run the program with `weft run`, or pass convert(fn). If it never branches on a tensor, pass doNotConvert(fn).",
      },
    );
  }
  return fn as (...inputs: unknown[]) => unknown;
}

function register(definition: Operator, options: RegistrationOptions | undefined): OperatorFunction {
  const { container = shared, replace } = checkOptions("registerOperator", options, ["replace", "container"]);
  const { name, aliases = [], inputs, compute } = checkOptions("registerOperator", definition, FIELDS);
  readFunction(readName("registerOperator", name), compute);
  if (typeof inputs !== "function" && !(Array.isArray(inputs) && new Set(inputs).size === inputs.length)) {
    throw new ArgumentError(`registerOperator: the inputs of ${name} are not a list of different names.`, {
      fix: 'Name them, as in inputs: ["data", "weight"].',
    });
  }
  const operators = container.resolve(Operators);
  for (const known of [definition.name, ...aliases]) operators.register(known, definition, { replace });
  return functionFor(definition);
}
