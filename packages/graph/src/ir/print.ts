// A graph as text for people: one node a line, regions indented, and the user's line where it changes.
import {
  DYNAMIC,
  formatShape,
  formatType,
  type Graph,
  type HostArray,
  type Node,
  type Region,
  regionsOf,
  type Value,
} from "@weft/core";

const STRUCTURE = new Set(["op", "inputs", "outputs", "site", "scope", "regions", "handler"]);
const SHOWN_ELEMENTS = 8;

/** A graph as text, one node a line, as `WEFT_DEBUG=graph` shows it. */
export function printGraph(graph: Graph): string {
  const names = new Map<Value, string>();
  const lines: string[] = [];
  let lastPlace = "";

  function name(value: Value): string {
    const known = names.get(value) ?? `%${names.size}`;
    names.set(value, known);
    return known;
  }

  const declare = (values: readonly Value[]): string =>
    values.map((value) => `${name(value)}: ${formatType(value.type)}`).join(", ");

  function printBody(region: Region, indent: string, exit: string): void {
    for (const node of region.nodes) printNode(node, indent);
    lines.push(`${indent}${exit} ${region.results.map(name).join(", ")}`.trimEnd());
  }

  function printNode(node: Node, indent: string): void {
    const outputs = node.outputs.length > 0 ? `${declare(node.outputs)} = ` : "";
    const call = `${node.op}(${[...node.inputs.map(name), ...attributesOf(node)].join(", ")})`;
    const place = placeOf(node);
    let comment = place !== "" && place !== lastPlace ? `  // ${place}` : "";
    lastPlace = place;
    let head = indent + outputs + call;
    for (const region of regionsOf(node)) {
      const params = region.params.length > 0 ? ` (${declare(region.params)}) =>` : "";
      lines.push(`${head}${params} {${comment}`);
      printBody(region, `${indent}  `, "yield");
      head = `${indent}} ${node.op === "if" ? "else" : "gradient"}`;
      comment = "";
    }
    lines.push("regions" in node ? `${indent}}` : head + comment);
  }

  lines.push(`graph ${graph.name}(${declare(graph.params)}) {`);
  printBody(graph, "  ", "return");
  return `${lines.join("\n")}\n}`;
}

function placeOf({ site, scope }: Node): string {
  const line = site ? `${site.file.split(/[\\/]/).at(-1)}:${site.line}` : "";
  return `${scope ?? ""} ${line}`.trim();
}

function attributesOf(node: Node): string[] {
  if (node.op === "constant") return [showConstant(node.value)];
  return Object.entries(node).flatMap(([key, value]: [string, unknown]) => {
    if (STRUCTURE.has(key) || value === undefined || value === false) return [];
    if (value === true) return [key];
    if (key === "shape" && "shape" in node) return [formatShape(node.shape)];
    if (value === DYNAMIC) return [`${key}=?`];
    return [`${key}=${typeof value === "string" ? value : JSON.stringify(value)}`];
  });
}

function showConstant({ dtype, shape, data }: HostArray): string {
  const shown = Array.from(data.subarray(0, SHOWN_ELEMENTS), (element) => {
    if (dtype === "bool") return String(element !== 0);
    if (Object.is(element, -0)) return "-0";
    return String(dtype === "float32" ? Number(element.toPrecision(7)) : element);
  });
  if (shape.length === 0) return shown[0];
  return `[${shown.join(", ")}${data.length > SHOWN_ELEMENTS ? ", ..." : ""}]`;
}
