// One walk over statements, for everything that looks for or replaces variables and buffers.
import type { Address, Buffer, Expression, Handover, Statement, Variable } from "./program.ts";

export interface Rewriter {
  /** Called for each use and each declaration. */
  variable(variable: Variable, declared: boolean): Variable;
  buffer(buffer: Buffer): Buffer;
  /** Wraps the walk of each loop's body. */
  loop?(walk: () => Statement[]): Statement[];
}

/** A copy of the statements with their variables and buffers replaced, in the order that they run. */
export function rewrite(statements: readonly Statement[], rewriter: Rewriter): Statement[] {
  const expression = (it: Expression): Expression => {
    switch (it.kind) {
      case "variable":
        return rewriter.variable(it, false);
      case "literal":
        return it;
      case "load":
        return address(it);
      case "binary":
        return { ...it, left: expression(it.left), right: expression(it.right) };
      case "select":
        return {
          ...it,
          test: expression(it.test),
          whenTrue: expression(it.whenTrue),
          whenFalse: expression(it.whenFalse),
        };
      case "fma":
        return { ...it, a: expression(it.a), b: expression(it.b), c: expression(it.c) };
      case "vector":
        return { ...it, elements: it.elements.map(expression) };
      default:
        return { ...it, operand: expression(it.operand) };
    }
  };
  const address = <Given extends Address>(it: Given): Given => ({
    ...it,
    buffer: rewriter.buffer(it.buffer),
    index: expression(it.index),
  });
  const handover = (it: Handover): Handover => ({
    ...address(it),
    length: it.length && expression(it.length),
  });
  const block = (body: readonly Statement[]): Statement[] => body.map(statement);
  const loop = (body: readonly Statement[]): Statement[] => rewriter.loop?.(() => block(body)) ?? block(body);
  const statement = (it: Statement): Statement => {
    switch (it.kind) {
      case "let":
      case "assign":
        return {
          ...it,
          value: expression(it.value),
          variable: rewriter.variable(it.variable, it.kind === "let"),
        };
      case "store":
        return { ...address(it), value: expression(it.value) };
      case "prefetch":
        return address(it);
      case "for": {
        const [from, to] = [expression(it.from), expression(it.to)];
        return { ...it, from, to, counter: rewriter.variable(it.counter, true), body: loop(it.body) };
      }
      case "while":
        return { ...it, test: expression(it.test), body: loop(it.body) };
      case "if":
        return {
          ...it,
          test: expression(it.test),
          whenTrue: block(it.whenTrue),
          whenFalse: block(it.whenFalse),
        };
      case "copy":
        return { ...it, to: address(it.to), from: address(it.from), count: expression(it.count) };
      case "call":
        return { ...it, buffers: it.buffers.map(address), scalars: it.scalars.map(expression) };
      case "launch":
        return {
          ...it,
          tasks: expression(it.tasks),
          buffers: it.buffers.map(address),
          scalars: it.scalars.map(expression),
        };
      case "reserve":
        return { ...it, buffer: rewriter.buffer(it.buffer), rows: expression(it.rows) };
      case "fault":
        return { ...it, a: expression(it.a), b: expression(it.b) };
      case "poll":
        return it;
      case "effect":
        return { ...it, values: it.values.map(handover) };
      case "result":
        return { ...it, value: handover(it.value) };
    }
  };
  return block(statements);
}
