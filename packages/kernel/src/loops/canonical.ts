// A kernel as text that is equal for kernels which differ only in their names.
import type { Address, Buffer, Expression, Kernel, Statement, Variable } from "./program.ts";

export function canonicalText(kernel: Kernel): string {
  const names = new Map<Variable | Buffer, string>();
  const name = (it: Variable | Buffer, description: string): string => {
    const known = names.get(it);
    if (known === undefined) names.set(it, `#${names.size}`);
    return known ?? `#${description}`;
  };
  const buffer = (it: Buffer): string =>
    it.storage.kind === "scratch" ? `${it.dtype}@${it.storage.offset}` : name(it, it.dtype);
  const address = (it: Address): string => `${buffer(it.buffer)}[${expression(it.index)}]`;
  const list = (items: readonly Expression[]): string => items.map(expression).join();

  function expression(it: Expression): string {
    if (it.kind === "variable") return names.get(it) ?? name(it, it.type.element + String(it.type.lanes));
    return `${it.type.element}${it.type.lanes} ${it.kind}(${operands(it)})`;
  }

  function operands(it: Exclude<Expression, Variable>): string {
    switch (it.kind) {
      case "literal":
        return Object.is(it.value, -0) ? "-0" : String(it.value);
      case "load":
        return address(it);
      case "unary":
        return `${it.op} ${expression(it.operand)}`;
      case "binary":
        return `${it.op} ${expression(it.left)},${expression(it.right)}`;
      case "select":
        return list([it.test, it.whenTrue, it.whenFalse]);
      case "fma":
        return `${expression(it.a)},${expression(it.b)},${expression(it.c)}`;
      case "cast":
      case "bitcast":
      case "splat":
        return expression(it.operand);
      case "vector":
        return list(it.elements);
      case "lane":
        return `${it.lane} ${expression(it.operand)}`;
      case "fold":
        return `${it.reducer} ${expression(it.operand)}`;
    }
  }

  function parts(it: Statement): string {
    switch (it.kind) {
      case "let":
      case "assign":
        return `${expression(it.variable)}=${expression(it.value)}`;
      case "store":
        return `${address(it)}=${expression(it.value)}`;
      case "prefetch":
        return address(it);
      case "for":
        return `${list([it.counter, it.from, it.to])},${it.step}${block(it.body)}`;
      case "while":
        return expression(it.test) + block(it.body);
      case "if":
        return expression(it.test) + block(it.whenTrue) + block(it.whenFalse);
      case "copy":
        return `${address(it.to)},${address(it.from)},${expression(it.count)}`;
      case "call":
        return `${it.kernel.name}(${it.buffers.map(address).join()})(${list(it.scalars)})`;
      default:
        throw new TypeError(`A kernel cannot hold a "${it.kind}" statement.`);
    }
  }

  function block(statements: readonly Statement[]): string {
    return `{${statements.map((it) => `${it.kind} ${parts(it)}`).join(";")}}`;
  }

  return `(${kernel.buffers.map(buffer).join()})(${list(kernel.scalars)})${block(kernel.body)}`;
}
