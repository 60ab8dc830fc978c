// Every primitive that has one result and no regions, by name.
import { GraphError, isNamed, type PureOperation } from "@weft/core/internal";
import { CONVOLUTION } from "./convolution.ts";
import { ELEMENTWISE } from "./elementwise.ts";
import { INDEXING } from "./indexing.ts";
import { LAYOUT } from "./layout.ts";
import { MATMUL } from "./matmul.ts";
import { REDUCTION } from "./reduction.ts";
import type { OperationOf, Rules, Table } from "./rules.ts";
import { SOURCE } from "./source.ts";

export type SimpleOperation = PureOperation | OperationOf<"stopGradient">;

const TABLE: Table<SimpleOperation["op"]> = {
  ...SOURCE,
  ...ELEMENTWISE,
  ...LAYOUT,
  ...REDUCTION,
  ...INDEXING,
  ...MATMUL,
  // The backends leave convolutions out of a page unless it has these rules, which make them.
  ...(isNamed("op:conv op:convInput op:convFilter import:loadFunction")
    ? CONVOLUTION
    : ({} as typeof CONVOLUTION)),
};

const RULES = new Map(Object.entries(TABLE) as [string, Rules<SimpleOperation>][]);

export function rulesOf(operation: SimpleOperation): Rules<SimpleOperation> {
  const rules = RULES.get(operation.op);
  if (!rules) throw new GraphError(`There is no primitive named ${JSON.stringify(operation.op)}.`);
  return rules;
}
