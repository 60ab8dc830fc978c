// Checks on the values in a tensor: made at once on eager tensors, and at each call under `jit`.
import { type HostArray, userSite } from "@weft/core/internal";
import { isPending } from "../runtime/capabilities.ts";
import { check as checkScalar, isTracing, type Tensor } from "../runtime/index.ts";
import { unwrap } from "../runtime/tensor.ts";
import { type ErrorClass, opName } from "./op.ts";
import * as p from "./primitives.ts";

export interface Complaint {
  readonly kind: ErrorClass;
  /** The text before and after the offending value. */
  readonly problem: readonly [string, string];
  readonly fix: string;
}

/** Throws unless `fine` is true everywhere. The error shows one of the `values` where it is not. */
export function check(fine: Tensor, values: Tensor, { kind, problem, fix }: Complaint): void {
  const axes = [...fine.shape.keys()];
  const allFine = p.reduce(fine, "min", axes);
  if (!isTracing() && !isPending(unwrap(allFine)) && allFine.item()) return;
  const site = userSite();
  const template = [`${opName()}: ${problem[0]}`, problem[1]];
  const handler = ([{ data }]: readonly HostArray[]): never => {
    throw new kind(template.join(String(data[0])), { fix, site });
  };
  const shown = p.stopGradient(values);
  const offender =
    axes.length === 0 ? shown : p.reduce(p.select(fine, -Infinity, p.cast(shown, "float64")), "max", axes);
  checkScalar(allFine, { errorName: kind.name, template, handler }, [offender]);
}
