// Makes a graph cheaper without changing what it does: a forward pass that rewrites, shares and hoists nodes,
// then a backward pass that drops the dead ones. Each takes linear time.
import type { Graph } from "@weft/core";
import { prune } from "./prune.ts";
import { rewrite } from "./rewrite.ts";
import * as arithmetic from "./rules/arithmetic.ts";
import * as constants from "./rules/constants.ts";
import * as lengths from "./rules/lengths.ts";
import * as operands from "./rules/operands.ts";
import * as trees from "./rules/trees.ts";
import * as views from "./rules/views.ts";
import type { RuleSet } from "./writer.ts";

/** The first rule that applies wins. Branches and loops have theirs in branches.ts and loops.ts. */
const RULES: RuleSet = {
  trees: [trees.joinPads, trees.flattenConcat],
  static: [
    constants.emptyResult,
    constants.uniformConstant,
    constants.foldElementwise,
    constants.foldView,
    constants.extremeOfUniform,
    constants.decideByRange,
    views.dropIdentity,
    views.composeViews,
    views.unitAxesAsReshape,
    views.viewBeforeBroadcast,
    views.sliceOfJoin,
    views.constantIndexAsSlice,
    operands.broadcastLast,
    operands.transposeAsFlag,
    operands.dropBatchBroadcast,
    arithmetic.constantOnTheRight,
    arithmetic.neutralOperand,
    arithmetic.sameOperands,
    arithmetic.cheaperOperation,
    arithmetic.cancelNegation,
    arithmetic.simplifySelect,
    arithmetic.composeCasts,
    arithmetic.indexInIntegers,
    lengths.knownLength,
  ],
  dynamic: [views.dropIdentity, lengths.knownLength, lengths.useStaticRows],
};

/** The options of `simplify`. */
export interface SimplifyOptions {
  /** For a backend without float64, where arithmetic in it can overflow: none moves out of its branch or loop. */
  readonly checksNumbers?: boolean;
}

/** What one round learns about a loop or a branch, the next can use inside it and around it. */
const MOST_ROUNDS = 5;

/**
 * An equal graph with no markers. Its params and results keep their positions and types, and its effects and
 * faults their order.
 */
export function simplify(graph: Graph, { checksNumbers = false }: SimplifyOptions = {}): Graph {
  let current = graph;
  for (let round = 0; round < MOST_ROUNDS; round++) {
    const { graph: rewritten, facts, changed } = rewrite(current, RULES, checksNumbers);
    current = prune(rewritten, facts);
    const hasRegions = rewritten.nodes.some((node) => "regions" in node);
    if (!hasRegions || (round > 0 && !changed)) break;
  }
  return current;
}
