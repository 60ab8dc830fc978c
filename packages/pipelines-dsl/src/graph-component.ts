// Graph components: a function over pipeline values that becomes a sub-pipeline, and may call itself.
import { allow, ArgumentError, journal, listOf } from "@weft/core/internal";
import * as z from "zod";
import { Names, slug } from "./names.ts";
import { checkSchemas, NAME } from "./options.ts";
import { callBody } from "./tracing/defaults.ts";
import { callGraph, type Parts, requireConverted } from "./tracing/graph.ts";
import { Trace } from "./tracing/scope.ts";
import { sourcesOf, sourceTerm, type Term } from "./tracing/term.ts";
import { PipelineValue, present, takingOptionals, termOf } from "./tracing/values.ts";
import { holdsArtifacts, NEVER } from "./types/value-type.ts";

type Method = (...args: never[]) => unknown;

/** The options of `graphComponent`. */
export interface GraphComponentOptions {
  /** Left out, it is the function's own. */
  readonly name?: string;
  readonly description?: string;
}

/** What `graphComponent(options)` gives. */
export interface GraphComponentDecorator {
  /** A wrapper, or a standard decorator. */
  <Body extends Method>(body: Body, context?: ClassMethodDecoratorContext): Body;
  /** A legacy decorator. */
  <Body extends Method>(
    owner: object,
    key: string | symbol,
    descriptor: TypedPropertyDescriptor<Body>,
  ): TypedPropertyDescriptor<Body>;
}

/**
 * Makes a sub-pipeline of a function, which may call itself. Use it as `graphComponent(fn)`,
 * `graphComponent({ name })(fn)`, or either of those as a decorator on a method.
 */
export const graphComponent = allow(function (
  target: unknown,
  ...rest: [unknown?, PropertyDescriptor?]
): unknown {
  if (typeof target === "function" || rest.length > 0) return decorate({}, target, ...rest);
  checkSchemas("graphComponent", target, { name: NAME, description: z.string() });
  return allow((body: unknown, ...others: [unknown?, PropertyDescriptor?]) =>
    decorate(target as GraphComponentOptions, body, ...others),
  );
}) as GraphComponentDecorator & ((options: GraphComponentOptions) => GraphComponentDecorator);

function decorate(
  options: GraphComponentOptions,
  target: unknown,
  context?: unknown,
  descriptor?: PropertyDescriptor,
): unknown {
  const body: unknown = descriptor ? descriptor.value : target;
  const kind = typeof context === "object" ? (context as DecoratorContext).kind : "method";
  if (typeof body !== "function" || kind !== "method" || (typeof context === "string" && !descriptor)) {
    throw new ArgumentError("graphComponent is on something that is not a function or a method.", {
      fix: "Write graphComponent((value) => { … }), or put it on a method.",
    });
  }
  const wrapped = wrap(options, body as Method);
  return descriptor ? { ...descriptor, value: wrapped } : wrapped;
}

function wrap({ name: given, description }: GraphComponentOptions, body: Method): Method {
  const name = given ?? (body.name || "graph");
  const call = function (this: unknown, ...args: unknown[]): unknown {
    const trace = Trace.current(`The graph component ${name}`);
    requireConverted(body, `The graph component ${name}`);
    const inputs = takeApart(
      Object.fromEntries(args.map((arg, at) => [`argument-${at + 1}`, arg])),
      "argument",
      (key, value, term) => {
        trace.requireVisible(term);
        if (value instanceof PipelineValue || listOf(value) || sourcesOf([term]).length > 0) return;
        throw new ArgumentError(
          `${key.replace("argument-", "Argument ")} of the graph component ${name} is not a pipeline value.`,
          {
            fix: "Pass a pipeline's input or a task's output, or wrap a plain value in constant().",
          },
        );
      },
    );
    const run = (terms: ReadonlyMap<string, Term>): Parts => {
      const values = inputs.assemble((key) => present(terms.get(key) as Term)) as object;
      const result = callBody(body, this, Object.values(values));
      return takeApart(result, "result", (key, _, { type }) => {
        if ((type.item ?? type).prototype) {
          throw new ArgumentError(`The ${key} of the graph component ${name} is a task.`, {
            fix: "Return its outputs.",
          });
        }
      });
    };
    const { task, result } = callGraph({ name, description, body, self: this, run }, inputs.terms);
    return result.assemble((key) =>
      present(sourceTerm({ kind: "output", task, name: key }, result.types.get(key) ?? NEVER)),
    );
  };
  return takingOptionals(Object.defineProperty(call, "name", { value: name }));
}

/** Gives each field of a plain object a port of its own, since no target can pass an artifact inside a struct. */
function takeApart(
  whole: unknown,
  fallback: string,
  check: (name: string, value: unknown, term: Term) => void,
): Parts {
  const terms = new Map<string, Term>();
  const names = new Names();
  const visit = (value: unknown, path: string): Parts["assemble"] => {
    if (value === undefined) return () => undefined;
    const term = termOf(value);
    const isRecord =
      typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
    // An array of an artifact and a number is a tuple, and no list.
    const isTuple =
      Array.isArray(value) &&
      !listOf(value) &&
      !holdsArtifacts(term.type) &&
      term.operands.some(({ type }) => holdsArtifacts(type));
    if (isRecord || isTuple) {
      const fields = Object.entries(value).map(
        ([key, field]) => [key, visit(field, path ? `${path}-${key}` : key)] as const,
      );
      return (read) => {
        const entries = fields.map(([key, assemble]) => [key, assemble(read)] as const);
        return journal.created(isTuple ? entries.map(([, item]) => item) : Object.fromEntries(entries));
      };
    }
    const name = names.take(slug(path, fallback));
    check(name, value, term);
    terms.set(name, term);
    return (read) => read(name);
  };
  return { terms, assemble: visit(whole, "") };
}
