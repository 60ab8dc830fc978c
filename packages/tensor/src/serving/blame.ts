// Adds to a graph the search for its first NaN, so that it works on any backend. Beside each value goes an int32:
// the number of the node or param where the value's NaNs began. A NaN that a `select` masks is forgotten with it.
import { type Graph, isFloat, type Node, type NodeOf, type Region, type Value } from "@weft/core";
import { Builder, renamed, type Renaming, typesOf } from "@weft/graph/internal";

/** The blame of a value that holds no NaN. */
const NOBODY = -1;

/** The graph must be free of markers. It calls `found`, which must throw, if a result holds a NaN. */
export function withBlame(graph: Graph, found: (culprit: Node | { param: number }) => never): Graph {
  const builder = new Builder();
  const culprits: Parameters<typeof found>[0][] = [];
  const renaming: Renaming = new Map();
  const blames = new Map<Value, Value>();
  const nobody = builder.scalar(NOBODY, "int32");
  const blameOf = (value: Value): Value => blames.get(value) ?? nobody;
  const isNobody = (blame: Value): Value => builder.emit({ op: "eq" }, [blame, nobody]);
  const firstOf = (candidates: readonly Value[]): Value =>
    candidates.reduce(
      (first, next) => builder.emit({ op: "select" }, [isNobody(first), next, first]),
      nobody,
    );

  function bind(values: readonly Value[], copies: readonly Value[], theirBlames: readonly Value[]): void {
    values.forEach((value, at) => {
      renaming.set(value, copies[at]);
      blames.set(value, theirBlames[at]);
    });
  }

  function inspect(copy: Value, culprit: (typeof culprits)[number], inputs: readonly Value[]): Value {
    if (!isFloat(copy.type.dtype)) return nobody;
    const isNumber = builder.emit({ op: "eq" }, [copy, copy]);
    const isClean = builder.emit({ op: "reduce", reducer: "min", axes: [...copy.type.shape.keys()] }, [
      isNumber,
    ]);
    const own = builder.scalar(culprits.push(culprit) - 1, "int32");
    return builder.emit({ op: "select" }, [isClean, nobody, firstOf([...inputs.map(blameOf), own])]);
  }

  function copyNodes({ nodes }: Region): void {
    for (const node of nodes) {
      if (node.op === "if") copyBranch(node);
      else if (node.op === "loop") copyLoop(node);
      else {
        // Equal constants are shared, so the line to blame is that of the op that uses one.
        const [copy] = builder.copy(node, renaming);
        if (copy && node.op !== "constant") blames.set(node.outputs[0], inspect(copy, node, node.inputs));
      }
    }
  }

  function copyBranch(node: NodeOf<"if">): void {
    const [a, b] = node.regions.map((side) =>
      builder.region([], () => {
        copyNodes(side);
        return [...renamed(side.results, renaming), ...side.results.map(blameOf)];
      }),
    );
    const outputs = builder.at(node, () =>
      builder.emitAll({ op: "if", regions: [a, b] }, renamed(node.inputs, renaming)),
    );
    bind(node.outputs, outputs, outputs.slice(node.outputs.length));
  }

  /** It carries one more value for each output: a stack's blame is the first of its rows'. */
  function copyLoop(node: NodeOf<"loop">): void {
    const [body] = node.regions;
    const count = node.inputs.length - 1;
    const firstBlames = node.outputs.map((_, at) => (at < count ? blameOf(node.inputs[at + 1]) : nobody));
    const region = builder.region(typesOf([...body.params, ...firstBlames]), (params) => {
      const soFar = params.slice(1 + count);
      bind(body.params, params, [nobody, ...soFar]);
      copyNodes(body);
      const nextBlames = body.results
        .slice(1)
        .map((result, at) => firstOf([at < count ? nobody : soFar[at], blameOf(result)]));
      const results = renamed(body.results, renaming);
      return [...results.slice(0, 1 + count), ...nextBlames, ...results.slice(1 + count)];
    });
    const inputs = [...renamed(node.inputs, renaming), ...firstBlames];
    const outputs = builder.at(node, () => builder.emitAll({ ...node, regions: [region] }, inputs));
    const stacks = outputs.slice(count + firstBlames.length);
    bind(node.outputs, [...outputs.slice(0, count), ...stacks], outputs.slice(count));
  }

  const params = graph.params.map(({ type }) => builder.param(type));
  bind(
    graph.params,
    params,
    params.map((copy, param) => inspect(copy, { param }, [])),
  );
  copyNodes(graph);
  const blame = firstOf(graph.results.map(blameOf));
  const failure = builder.region([], () =>
    builder.emitAll(
      {
        op: "fail",
        errorName: "NaNError",
        template: [""],
        handler: ([{ data }]) => found(culprits[data[0]]),
      },
      [blame],
    ),
  );
  builder.emitAll({ op: "if", regions: [builder.region([], () => []), failure] }, [isNobody(blame)]);
  return builder.finish(graph.name, renamed(graph.results, renaming));
}
