// Questions about nodes and regions. Answers about a region are cached, so ask only once it is finished.
import { isDynamic, type Node, type Region, regionsOf, type Value } from "@weft/core";

function cached<Answer>(compute: (region: Region) => Answer): (region: Region) => Answer {
  const answers = new WeakMap<Region, Answer>();
  return (region) => {
    const answer = answers.get(region) ?? compute(region);
    answers.set(region, answer);
    return answer;
  };
}

/** Visits every node in order, each before those of its regions. */
export function forEachNode(region: Region, visit: (node: Node) => void): void {
  for (const node of region.nodes) {
    visit(node);
    for (const inner of regionsOf(node)) forEachNode(inner, visit);
  }
}

/** Whether a node, or any node in its regions, passes a test. */
export function someNode(node: Node, test: (node: Node) => boolean): boolean {
  return test(node) || regionsOf(node).some(({ nodes }) => nodes.some((inner) => someNode(inner, test)));
}

/** The values that a region uses but does not define, in the order of first use. */
export const freeValues: (region: Region) => readonly Value[] = cached((region) => {
  const defined = new Set(region.params);
  const free = new Set<Value>();
  const use = (value: Value): void => {
    if (!defined.has(value)) free.add(value);
  };
  for (const node of region.nodes) {
    usedValues(node).forEach(use);
    for (const output of node.outputs) defined.add(output);
  }
  region.results.forEach(use);
  return [...free];
});

/** A node's inputs, then the free values of its regions. A value may come more than once. */
export function usedValues(node: Node): readonly Value[] {
  return "regions" in node ? node.inputs.concat(...node.regions.map(freeValues)) : node.inputs;
}

/** The regions that running a node may run: a custom gradient's second is only a recipe. */
function runRegions(node: Node): readonly Region[] {
  return node.op === "customGradient" ? [node.regions[0]] : regionsOf(node);
}

const regionHasEffects = cached((region) => region.nodes.some(hasEffects));
const regionPrints = cached((region) => region.nodes.some(prints));
const regionCanFault = cached((region) => region.nodes.some(canFault));

export function prints(node: Node): boolean {
  return node.op === "print" || runRegions(node).some(regionPrints);
}

/** Whether a node prints or fails, itself or in its regions. */
export function hasEffects(node: Node): boolean {
  return node.op === "print" || node.op === "fail" || runRegions(node).some(regionHasEffects);
}

/**
 * Whether a node may meet a bad index or length when it runs, itself or in its regions. It errs towards yes.
 * Running out of memory, and a loop that never ends, are not counted.
 */
export function canFault(node: Node): boolean {
  const hasDynamicInput = (): boolean => node.inputs.some(({ type }) => isDynamic(type.shape));
  switch (node.op) {
    case "gather":
    case "scatter":
    case "resize":
      return true;
    case "iota":
    case "broadcast":
      return isDynamic(node.outputs[0].type.shape) || hasDynamicInput();
    case "reshape":
      return hasDynamicInput();
    case "concat":
      return node.axis > 0 && hasDynamicInput();
    case "if":
    case "loop":
    case "customGradient":
      return runRegions(node).some(regionCanFault);
    case "print":
    case "fail":
      return false;
    default:
      // Lengths are compared only where two operands have one.
      return hasDynamicInput() && node.inputs.filter(({ type }) => type.shape.length > 0).length > 1;
  }
}
