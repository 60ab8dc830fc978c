// Lets another library's tensors cross the edge of a branch or a loop: they go in as Weft's, and come out wrapped.
import { type Fork, type Loop, type LoopPlan, Unmergeable } from "@weft/core";
import { isTensor } from "../runtime/index.ts";
import { type Wrapper, wrapperOf } from "../runtime/wrappers.ts";

function unwrapped(leaf: unknown): unknown {
  // That library's functions could not take a run-time list.
  if (Array.isArray(leaf) && leaf.some(wrapperOf)) {
    return new Unmergeable(
      "The length of an array of another library's tensors depends on a tensor.",
      "Keep the items in one tensor of a fixed shape, or give the loop a plain bound.",
    );
  }
  return wrapperOf(leaf)?.unwrap(leaf as object) ?? leaf;
}

function rewrapped(leaf: unknown, models: readonly unknown[]): unknown {
  const model = models.find(wrapperOf) as object | undefined;
  return model && isTensor(leaf) ? (wrapperOf(model) as Wrapper).wrapMerged(leaf, model) : leaf;
}

export function wrappingFork(fork: Fork): Fork {
  return {
    otherwise: () => fork.otherwise(),
    abandon: () => fork.abandon(),
    join: (joins) =>
      fork
        .join(
          joins.map((join) => ({
            ...join,
            consequent: unwrapped(join.consequent),
            alternate: unwrapped(join.alternate),
          })),
        )
        .map((leaf, at) => rewrapped(leaf, [joins[at].consequent, joins[at].alternate])),
  };
}

export function wrappingLoop(plan: LoopPlan, start: (plan: LoopPlan) => Loop): Loop {
  const models = plan.carried.map(({ initial, sample }) => [sample, initial]);
  const carried = plan.carried.map((one) => ({
    ...one,
    initial: unwrapped(one.initial),
    sample: unwrapped(one.sample),
  }));
  const loop = start({ ...plan, carried });
  const rewrap = (leaves: readonly unknown[]): unknown[] =>
    leaves.map((leaf, at) => rewrapped(leaf, models[at]));
  return {
    abandon: () => loop.abandon(),
    begin() {
      const { iteration, values } = loop.begin();
      try {
        return { iteration, values: rewrap(values) };
      } catch (error) {
        // The caller closes only a body that it has been given.
        loop.abandon();
        throw error;
      }
    },
    end(outcome) {
      const found = [...models.keys()].filter(
        (at) => wrapperOf(outcome.next[at]) && !models[at].some(wrapperOf),
      );
      for (const at of found) models[at].push(outcome.next[at]);
      // The body has run on a bare tensor where later iterations have a wrapped one.
      if (found.length > 0) return void loop.abandon();
      const finals = loop.end({ ...outcome, next: outcome.next.map(unwrapped) });
      return finals && rewrap(finals);
    },
  };
}
