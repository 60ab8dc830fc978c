import { canonicalText } from "./canonical.ts";
import { Code } from "./code.ts";
import { literal, variable } from "./expressions.ts";
import type { Buffer, Invocation, Kernel, Statement, Variable } from "./program.ts";
import { rewrite } from "./rewrite.ts";

/** A program's kernels. It makes them from code that uses outer names, and keeps equal ones once. */
export class Kernels {
  readonly #byText = new Map<string, Kernel>();

  get all(): Kernel[] {
    return [...this.#byText.values()];
  }

  /** For a `launch`: a kernel that takes its task's number, and is passed whatever else it uses. */
  task(name: string, write: (code: Code, task: Variable) => void): Invocation {
    const task = variable("task");
    return this.#outline(
      name,
      Code.of((code) => write(code, task)),
      task,
    );
  }

  /** For a `call`: a kernel that is passed whatever it uses, scratch buffers too. */
  procedure(name: string, write: (code: Code) => void): Invocation {
    return this.#outline(name, Code.of(write));
  }

  #outline(name: string, statements: readonly Statement[], task?: Variable): Invocation {
    const declared = new Set<Variable>(task ? [task] : []);
    const scalars = new Set<Variable>();
    const parameters = new Map<Buffer, Buffer>();
    const body = rewrite(statements, {
      variable(it, isDeclaration) {
        if (isDeclaration) declared.add(it);
        else if (!declared.has(it)) scalars.add(it);
        return it;
      },
      buffer(it) {
        if (task && it.storage.kind === "scratch") return it;
        const parameter = parameters.get(it) ?? { ...it, storage: { kind: "parameter" } };
        parameters.set(it, parameter);
        return parameter;
      },
    });
    const made: Kernel = {
      name: `${name.replace(/\W+/g, "_").slice(0, 60)}_${this.#byText.size}`,
      buffers: [...parameters.values()],
      scalars: task ? [task, ...scalars] : [...scalars],
      body,
    };
    const text = canonicalText(made);
    const kernel = this.#byText.get(text) ?? made;
    this.#byText.set(text, kernel);
    const buffers = [...parameters.keys()].map((buffer) => ({ buffer, index: literal(0) }));
    return { kernel, buffers, scalars: [...scalars] };
  }
}
