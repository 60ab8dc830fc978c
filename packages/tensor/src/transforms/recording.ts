// One call of the user's function, as a region. A transformation rewrites the region and runs the new one instead.
import { isFloat, type Region } from "@weft/core";
import type { Selection } from "@weft/graph/internal";
import { op } from "../ops/op.ts";
import {
  evaluate,
  flatten,
  isWeak,
  snapshot,
  type Structure,
  type Tensor,
  trace,
  type Traced,
  unflatten,
  type Variable,
  weaken,
  wholeMark,
} from "../runtime/index.ts";

const alias = op("evaluate", (tensor: Tensor) => tensor);

/** Evaluates a region to tensors of their own, so that disposing of a result frees no input and no other result. */
export function evaluateApart(region: Region, inputs: readonly Tensor[]): Tensor[] {
  const taken = new Set(inputs.map(snapshot));
  return evaluate(region, inputs).map((result) => {
    if (taken.has(result)) return alias(result);
    taken.add(result);
    return result;
  });
}

export class Recording {
  readonly traced: Traced;
  readonly #inputs: readonly Tensor[];
  readonly #chosen: number;
  #structure: Structure = { kind: "leaf" };

  /** Derivatives are taken by `args` and `variables`. */
  constructor(
    call: (params: Tensor[]) => unknown,
    args: readonly Tensor[],
    variables: readonly Variable[] = [],
  ) {
    this.traced = trace(
      (params) => {
        const { leaves, structure } = flatten(call(params));
        this.#structure = structure;
        return leaves;
      },
      args,
      { variables },
    );
    this.#chosen = args.length + variables.length;
    this.#inputs = [...args, ...variables, ...this.traced.captures];
  }

  /** That of what the function returned. */
  get structure(): Structure {
    return this.#structure;
  }

  /** The derivatives of the first `count` outputs, or those of them that are floats. */
  select(count = this.traced.outputs.length): Selection {
    const results = this.traced.outputs
      .slice(0, count)
      .flatMap(({ dtype }, at) => (isFloat(dtype) ? [at] : []));
    return { params: [...Array(this.#chosen).keys()], results };
  }

  /** Runs a region that takes the recorded one's inputs, then `more`. Nothing is written. */
  evaluate(region: Region, more: readonly Tensor[] = []): Tensor[] {
    return evaluateApart(region, [...this.#inputs, ...more]);
  }

  /** The same for a region whose results also begin as the recorded ones. It makes the function's writes. */
  run(region: Region, more: readonly Tensor[] = []): { value: unknown; outputs: Tensor[]; added: Tensor[] } {
    const { outputs: models, region: recorded } = this.traced;
    const results = this.evaluate(region, more);
    this.traced.commit(results.slice(models.length, recorded.results.length));
    const outputs = models.map((model, at) =>
      isWeak(model) ? weaken(results[at], wholeMark(model)) : results[at],
    );
    return {
      value: unflatten(this.#structure, outputs),
      outputs,
      added: results.slice(recorded.results.length),
    };
  }
}
