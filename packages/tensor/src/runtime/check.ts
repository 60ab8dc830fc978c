import { type Effect, isNamed } from "@weft/core/internal";
import { emitEffect } from "./apply.ts";
import { Block, context } from "./block.ts";
import { isPending } from "./capabilities.ts";
import { checkLater } from "./deferred.ts";
import { itemOf } from "./reading.ts";
import { type Tensor, unwrap } from "./tensor.ts";

/** Fails unless a bool scalar is true: when the compiled function runs, or outside a trace at once. */
export function check(
  holds: Tensor,
  failure: Effect & { readonly errorName: string },
  inputs: readonly Tensor[] = [],
): void {
  const fail = (): void => emitEffect({ op: "fail", ...failure }, inputs);
  const { block } = context;
  if (!block) {
    if (isNamed("import:backend import:Backends") && isPending(unwrap(holds)))
      checkLater(unwrap(holds), { op: "fail", ...failure }, inputs.map(unwrap));
    else if (!itemOf(unwrap(holds))) fail();
    return;
  }
  const [passed, failed] = [new Block(block.trace), new Block(block.trace)];
  failed.record(fail);
  block.append(
    { op: "if", regions: [passed.region([]), failed.region([])] },
    [block.valueFor(unwrap(holds))],
    [],
  );
}
