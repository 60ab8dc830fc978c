// The rules for `if`.
import { type Node, type NodeOf, type OpName, type Region, type Value } from "@weft/core";
import { isElementwise } from "./facts.ts";
import type { Pass } from "./rewrite.ts";
import type { Writer } from "./writer.ts";

/** Both sides together may have this many nodes, and still cost less than a mispredicted jump. */
const MOST_SPECULATED_NODES = 12;

const COSTLY = new Set<OpName>([
  ...(["exp", "expm1", "log", "log1p", "sin", "cos", "tanh", "erf"] as const),
  ...(["sqrt", "pow", "atan2", "div", "rem"] as const),
]);

export function rewriteBranch(node: NodeOf<"if">, given: Value, pass: Pass): readonly Value[] {
  const { writer } = pass;
  const negated = writer.producer(given, "not");
  const test = negated ? (pass.source.assumptions.get(negated.inputs[0]) ?? negated.inputs[0]) : given;
  const sides = negated ? node.regions.toReversed() : node.regions;

  const known = writer.uniform(test);
  if (known !== undefined) {
    writer.changed = true;
    return pass.inline(sides[known ? 0 : 1], []);
  }

  const [whenTrue, whenFalse] = sides.map((side, at) => writeSide(side, test, at === 0, pass));
  if (isCheapToSpeculate(whenTrue, whenFalse, writer)) {
    writer.changed = true;
    const [a, b] = [whenTrue, whenFalse].map((side) => pass.inline(side, []));
    return a.map((value, at) => writer.emit({ op: "select" }, [test, value, b[at]]));
  }

  const outputs = writer.append({ op: "if", regions: [whenTrue, whenFalse] }, [test]);
  return outputs.map(
    (output, at) => resultWithoutBranch(test, whenTrue.results[at], whenFalse.results[at], writer) ?? output,
  );
}

/** Inside a side, the test is a constant. */
function writeSide(side: Region, test: Value, outcome: boolean, { source, writer, inline }: Pass): Region {
  source.assumptions.set(test, writer.scalar(Number(outcome), "bool"));
  const region = writer.region("branch", [], () => inline(side, []));
  source.assumptions.delete(test);
  return region;
}

function isScalar({ type }: Value): boolean {
  return type.shape.length === 0;
}

function isCheapToSpeculate(a: Region, b: Region, writer: Writer): boolean {
  const isCheap = (node: Node): boolean => {
    if (!isElementwise(node) || !isScalar(node.outputs[0]) || writer.mayOverflow(node)) return false;
    const dividesByConstant = node.op === "div" && writer.uniform(node.inputs[1]) !== undefined;
    return dividesByConstant || !COSTLY.has(node.op);
  };
  return (
    a.nodes.length + b.nodes.length <= MOST_SPECULATED_NODES &&
    a.results.every(isScalar) &&
    a.nodes.every(isCheap) &&
    b.nodes.every(isCheap)
  );
}

/** A result that neither side computes. */
function resultWithoutBranch(test: Value, a: Value, b: Value, writer: Writer): Value | undefined {
  if (!writer.isOutside(a) || !writer.isOutside(b)) return undefined;
  if (a === b) return a;
  return isScalar(a) ? writer.emit({ op: "select" }, [test, a, b]) : undefined;
}
