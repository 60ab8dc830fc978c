import { asIndex, type Operand, variable } from "./expressions.ts";
import type { Address, Expression, Statement, Variable } from "./program.ts";

/** Collects statements, in the block that is open now. */
export class Code {
  #block: Statement[] = [];

  /** The statements that `write` adds to a new Code. */
  static of(write: (code: Code) => void): Statement[] {
    const code = new Code();
    write(code);
    return code.#block;
  }

  /** Those of the open block. */
  get statements(): readonly Statement[] {
    return this.#block;
  }

  add(statement: Statement): void {
    this.#block.push(statement);
  }

  /** Evaluates an expression here, once. A variable stays itself, so this is no snapshot of one that changes. */
  let(name: string, value: Expression): Expression {
    return value.kind === "variable" || value.kind === "literal" ? value : this.declare(name, value);
  }

  /** A new variable, which `assign` may change. */
  declare(name: string, value: Expression): Variable {
    const declared = variable(name, value.type);
    this.add({ kind: "let", variable: declared, value });
    return declared;
  }

  assign(target: Variable, value: Expression): void {
    this.add({ kind: "assign", variable: target, value });
  }

  store({ buffer, index }: Address, value: Expression): void {
    this.add({ kind: "store", buffer, index, value });
  }

  for(name: string, from: Operand, to: Operand, step: number, write: (counter: Variable) => void): void {
    const counter = variable(name);
    const end = this.let(`${name}End`, asIndex(to));
    const body = this.#nested(() => write(counter));
    this.add({ kind: "for", counter, from: asIndex(from), to: end, step, body });
  }

  /** The test is evaluated anew before each iteration. */
  while(test: Expression, write: () => void): void {
    this.add({ kind: "while", test, body: this.#nested(write) });
  }

  if(test: Expression, writeTrue: () => void, writeFalse?: () => void): void {
    const whenTrue = this.#nested(writeTrue);
    this.add({ kind: "if", test, whenTrue, whenFalse: writeFalse ? this.#nested(writeFalse) : [] });
  }

  #nested(write: () => void): Statement[] {
    const outer = this.#block;
    const inner: Statement[] = (this.#block = []);
    write();
    this.#block = outer;
    return inner;
  }
}
