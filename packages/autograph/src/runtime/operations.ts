// What converted code calls. Each file binds its own copy, which knows the file's name: so a place in the code
// is just "line:column". Host code passes no place, and its errors find their line on the stack.
import {
  type BinaryOperator,
  cursor,
  journal,
  OneSided,
  type Site,
  type Slot,
  staging,
  type UnaryOperator,
} from "@weft/core/internal";
import { overloadedGlobal } from "../builtins/globals.ts";
import type { Feature } from "../features.ts";
import { noteBinding } from "./calls/bound.ts";
import { call, construct } from "./calls/calls.ts";
import { mayBeUndefined } from "./calls/defaults.ts";
import { allowedImports } from "./calls/foreign.ts";
import { coerceThrough } from "./coercion.ts";
import {
  branch,
  logical,
  type LogicalOperator,
  plainTruth,
  truth,
  unlessNullish,
} from "./control/conditions.ts";
import { Frame, type Locate } from "./control/frame.ts";
import { arrayOfSpreads, iterableOf, spreadInArray } from "./control/iteration.ts";
import { Evaluation, isStagedText, stagedText } from "./direct-eval.ts";
import { isObject, isSymbolic, plainIfKnown } from "./dispatch.ts";
import { asCondition, findable, isOrdinaryTest, SEARCHES, withPlainTruth } from "./host-searches.ts";
import { binary, hasType, increment, isInstance, unary, withType } from "./operators.ts";
import { changeIrreversibly, refusal, switchedOff } from "./refusals.ts";
import { superAccess } from "./state/inherited.ts";
import { requireKeysSettled } from "./state/exposure.ts";
import { type Pattern, viewFor } from "./state/patterns.ts";
import { deleteProperty, getProperty, hasProperty, setProperty } from "./state/properties.ts";
import { privateAccess, propertyAccess, Reference, variableAccess } from "./state/references.ts";
import {
  Captured,
  Declaration,
  Local,
  readVariable,
  type Variable,
  writeVariable,
} from "./state/variables.ts";
import { concatenate, constructorArgument, templatePart } from "./text.ts";

export interface FileInfo {
  readonly version: number;
  readonly file: string;
  /** The features that are switched off. */
  readonly off?: readonly Feature[];
  /** Its imports from allowed modules. */
  readonly allowed?: readonly (() => unknown)[];
  /** Whether functions of several files use it, so that a place does not tell one import from another. */
  readonly isShared?: boolean;
  /** For the text of a direct `eval`. */
  readonly evaluation?: Evaluation;
}

coerceThrough({ getProperty, call });

type Thunk = () => unknown;
type Setter = (value: unknown) => void;

export class Operations {
  readonly #info: FileInfo;
  readonly #sites = new Map<string, Site>();
  readonly #declarations = new Map<string, Declaration>();
  /** The operand of the latest `isPlainlyTrue`. */
  tested: unknown;
  /** Host code uses these in its hottest loops, where a method around one would be one more call to inline. */
  readonly isOrdinaryTest = isOrdinaryTest;
  readonly isArray = Array.isArray;
  readonly searches = SEARCHES;

  constructor(info: FileInfo) {
    this.#info = info;
    info.allowed?.forEach((imported) => allowedImports.push(imported));
  }

  readonly #locate: Locate = (place) => {
    if (place === undefined) return;
    let site = this.#info.evaluation?.site ?? this.#sites.get(place);
    if (!site) {
      const numbers = place.split(":");
      site = { file: this.#info.file, line: Number(numbers[0]), column: Number(numbers[1]) };
      this.#sites.set(place, site);
      if (this.#info.off) switchedOff.set(site, this.#info.off);
    }
    cursor.site = site;
  };

  /** Starts a staged body. Its odd name is how core's `factsOf` knows one. */
  weftFrame(name?: string): Frame {
    return new Frame(this.#locate, name);
  }

  at<Value>(value: Value, place: string): Value {
    this.#locate(place);
    return value;
  }

  binary(operator: BinaryOperator, left: unknown, right: unknown, place?: string): unknown {
    this.#locate(place);
    return binary(operator, left, right);
  }

  unary(operator: UnaryOperator, operand: unknown, place?: string): unknown {
    this.#locate(place);
    return unary(operator, operand);
  }

  /** For `++` and `--` in host code. */
  increment(operator: "++" | "--", operand: unknown): { before: unknown; after: unknown } {
    return increment(operator, operand);
  }

  typeOf(value: unknown, place: string): unknown {
    return withType(this.at(value, place), (type) => type);
  }

  /** For a name that may not exist. If it holds an object, that may stand for a number. */
  typeOfUndeclared(type: string, read: Thunk, place: string): unknown {
    return type === "object" ? this.typeOf(read(), place) : type;
  }

  hasType(value: unknown, type: string, place: string): unknown {
    return hasType(this.at(value, place), type);
  }

  instanceof(value: unknown, type: unknown, place: string): unknown {
    return isInstance(this.at(value, place), type);
  }

  in(key: unknown, target: unknown, place: string): unknown {
    return hasProperty(this.at(key, place), target);
  }

  truth(value: unknown, place: string): unknown {
    return truth(this.at(value, place));
  }

  /** A condition in host code. */
  test(value: unknown): boolean {
    return plainTruth(value);
  }

  /** A condition whose branches suspend the function, and so cannot be closures. */
  isPlainlyTrue(value: unknown, place: string): boolean {
    const holds = plainTruth(this.at(value, place), "an expression with `yield` or `await` in its branches");
    this.tested = value;
    return holds;
  }

  conditional(test: unknown, consequent: Thunk, alternate: Thunk, place: string): unknown {
    return branch(this.at(test, place), consequent, alternate);
  }

  logical(operator: LogicalOperator, left: unknown, right: Thunk, place: string): unknown {
    return logical(operator, this.at(left, place), right);
  }

  /** `value?.…`, which gives `missing` if there is no value. */
  optional(value: unknown, rest: (value: unknown) => unknown, place: string, missing?: unknown): unknown {
    return unlessNullish(this.at(value, place), rest, () => missing);
  }

  part(value: unknown, place: string): unknown {
    return templatePart(this.at(value, place));
  }

  template(parts: unknown[], place: string): unknown {
    return concatenate(this.at(parts, place));
  }

  local(name: string, get: Thunk, set: Setter): Local {
    return new Local(name, get, set);
  }

  /** `id` tells the declaration from others of that name in the file. It is "eval" where nothing can. */
  captured(name: string, id: string, get: Thunk, set?: Setter): Variable {
    if (this.#info.evaluation) return this.#info.evaluation.variable(name, get, set);
    if ((this.#info.isShared || id === "eval") && !set) return new Captured(new Declaration(), name, get);
    const key = `${name}@${id}`;
    let declaration = this.#declarations.get(key);
    if (!declaration) this.#declarations.set(key, (declaration = new Declaration()));
    return new Captured(declaration, name, get, set);
  }

  read(variable: Variable | Slot, place: string): unknown {
    try {
      return readVariable(this.at(variable, place));
    } catch (error) {
      // It came from the handle, which all reads of the variable share. The stack should start at this one.
      if (error instanceof ReferenceError) Error.captureStackTrace?.(error, Operations.prototype.read);
      throw error;
    }
  }

  /** The value comes first, because JavaScript evaluates it before it finds a variable uninitialised. */
  write<Value>(value: Value, variable: Variable | Slot): Value {
    return writeVariable(variable, value);
  }

  get(target: unknown, key: unknown, place: string): unknown {
    return getProperty(this.at(target, place), key);
  }

  set(target: unknown, key: unknown, value: unknown, place: string): unknown {
    return setProperty(this.at(target, place), key, value);
  }

  delete(target: unknown, key: unknown, place: string): boolean {
    return deleteProperty(this.at(target, place), key);
  }

  variable(variable: Variable | Slot, place: string): Reference {
    return new Reference(variableAccess(variable), undefined, this.#locate, place);
  }

  property(target: unknown, key: unknown, place: string): Reference {
    return new Reference(propertyAccess(target, key), target, this.#locate, place);
  }

  private(
    owner: unknown,
    id: string,
    get: (owner: unknown) => unknown,
    set: (owner: unknown, value: unknown) => void,
    place: string,
  ): Reference {
    const access = privateAccess(owner, `${id}:${this.#info.file}`, get, set);
    return new Reference(access, owner, this.#locate, place);
  }

  /** What only JavaScript can reach: `super[key]`, or with no key, a private method or accessor. */
  native(
    receiver: unknown,
    key: unknown,
    get: (receiver: unknown, key: unknown) => unknown,
    set: (receiver: unknown, key: unknown, value: unknown) => void,
    place: string,
  ): Reference {
    const access = { get: () => get(receiver, key), set: (value: unknown) => set(receiver, key, value) };
    return new Reference(
      key === undefined ? access : superAccess(receiver, key, access),
      receiver,
      this.#locate,
      place,
    );
  }

  call(callee: unknown, args: unknown[], label: string, place: string): unknown {
    return call(this.at(callee, place), undefined, args, { label });
  }

  /** A call whose result is not used. */
  run(callee: unknown, args: unknown[], label: string, place: string): unknown {
    return call(this.at(callee, place), undefined, args, { label, isStatement: true });
  }

  new(callee: unknown, args: unknown[], label: string, place: string): unknown {
    return construct(this.at(callee, place), args, label);
  }

  /** A function of `Math`, for host code that is about to pass it an object. */
  math(callee: (...args: unknown[]) => unknown, args: unknown[]): unknown {
    return (overloadedGlobal(callee) ?? callee)(...args);
  }

  /** `Number(x)` and its like in host code, where a scalar is expected to give a plain result. */
  convert(callee: (...args: unknown[]) => unknown, args: unknown[]): unknown {
    return this.math(callee, args.map(plainIfKnown));
  }

  /** After `target.bind(…args)` in host code. */
  bound(result: unknown, target: unknown, args: unknown[]): void {
    noteBinding(result, target, args);
  }

  /** The callback of `collection.filter(…)` and its like in host code. */
  tester(collection: unknown, test: unknown): unknown {
    return withPlainTruth(collection, test);
  }

  /** The argument of `collection.includes(…)` and its like in host code. */
  sought(collection: unknown, wanted: unknown, method: string): unknown {
    return findable(collection, wanted, method);
  }

  /** What host code gives to `assert`, or returns to `filter`, which would take any object for true. */
  asserted(value: unknown): unknown {
    return asCondition(value);
  }

  /** What a `switch` in host code compares. */
  plain(value: unknown): unknown {
    const plain = plainIfKnown(value);
    if (isSymbolic(plain)) plainTruth(binary("===", plain, 0));
    return plain;
  }

  /** Both sides of a branch are traced, and JavaScript lets only one of them construct the object. */
  beforeSuper(self: Thunk, place: string): void {
    if (!journal.layers.some((layer) => layer.isConditional)) return;
    try {
      self();
    } catch {
      return;
    }
    this.#locate(place);
    throw refusal(
      "super() cannot be called on both sides of a symbolic condition.",
      "Choose its arguments first, and call it once.",
    );
  }

  superArgument(value: unknown): unknown {
    // The parent may have a default for it, and cannot be called once for each side.
    return constructorArgument(mayBeUndefined(value) ? value.settle() : value);
  }

  /** Comes before a direct `eval`, and gives what it should evaluate. Code of version 1 passes no `callee`. */
  beforeEval(code: unknown, place: string, callee?: unknown, isStrict = false): unknown {
    this.#locate(place);
    // The variables that it names are not guarded.
    journal.tracer?.cannotRepeat?.("it calls eval");
    changeIrreversibly(
      "A direct `eval`",
      undefined,
      "Write the code out, or move the `eval` out of the branch or loop.",
    );
    return stagedText(callee, code, isStrict, this.#info.file);
  }

  /** `own` has the names of the variables that end with the staged call, and `handles` those that it assigns to. */
  afterEval(result: unknown, own: readonly string[], place: string, handles: readonly Thunk[] = []): unknown {
    if (!isStagedText(result)) return result;
    this.#locate(place);
    const evaluation = new Evaluation(own, handles, this.#info.evaluation);
    const operations = new Operations({ ...this.#info, allowed: undefined, evaluation });
    return result({ staging, bind: () => operations });
  }

  created<Made>(made: Made): Made {
    return isObject(made) || typeof made === "function" ? journal.created(made as Made & object) : made;
  }

  spread(value: unknown, place: string): Iterable<unknown> {
    return iterableOf(this.at(value, place));
  }

  spreadInArray(value: unknown, place: string): Iterable<unknown> {
    return spreadInArray(this.at(value, place));
  }

  arrayOfSpreads(parts: unknown[], place: string): unknown[] {
    return arrayOfSpreads(this.at(parts, place));
  }

  /** A spread that comes after other properties, and so may replace them. */
  spreadOverProperties(value: unknown, place: string): unknown {
    requireKeysSettled(this.at(value instanceof OneSided ? value.value : value, place));
    return this.spreadProperties(value, place);
  }

  spreadProperties(value: unknown, place: string): unknown {
    return viewFor(this.at(value, place), { keys: {}, hasRest: true });
  }

  view(value: unknown, pattern: Pattern, place: string): unknown {
    return viewFor(this.at(value, place), pattern);
  }

  /** `target = value` for a pattern, which evaluates to the value and not to its view. */
  destructure(value: unknown, assign: (value: unknown) => void): unknown {
    assign(value);
    return value;
  }
}
