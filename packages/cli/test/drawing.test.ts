import { expect, test } from "vitest";
import { type Drawing, drawGraph, graphPage } from "../src/drawing/index.ts";

function linked(count: number, sourcesOf: (at: number) => number[]): Drawing {
  const nodes = Array.from({ length: count }, (_, at) => ({ id: `n${at}`, label: `layer ${at}` }));
  const edges = nodes
    .slice(1)
    .flatMap((_, at) => sourcesOf(at + 1).map((from) => ({ from: `n${from}`, to: `n${at + 1}` })));
  return { nodes, edges };
}

const boxesIn = (svg: string) =>
  [...svg.matchAll(/id="node-(\d+)"[^]*?<rect x="(.*?)" y="(.*?)" width="(.*?)" height="(.*?)"/g)].map(
    (match) => {
      const [at, x, y, width, height] = match.slice(1).map(Number);
      return { at, x, y, width, height };
    },
  );

test("a node lies below those that feed it, and none overlaps another", () => {
  const sheets = drawGraph(linked(15, (at) => [(at - 1) >> 1]));
  expect(sheets).toHaveLength(1);
  const boxes = boxesIn(sheets[0]);
  expect(boxes).toHaveLength(15);
  for (const a of boxes.slice(1)) {
    const parent = boxes[(a.at - 1) >> 1];
    expect(a.y).toBeGreaterThan(parent.y + parent.height);
    expect(boxes.filter((b) => b.y === a.y && b.x < a.x + a.width && a.x < b.x + b.width)).toEqual([a]);
  }
});

test("frames take room only where they begin and end", () => {
  const plain = linked(6, (at) => [at - 1]);
  const groups = [
    { id: "outer", label: "outer" },
    { id: "inner", label: "inner", parent: "outer" },
  ];
  const nodes = plain.nodes.map((node, at) => ({
    ...node,
    group: at === 3 || at === 4 ? "inner" : undefined,
  }));
  const [usual, framed] = [plain, { ...plain, nodes, groups }].map((drawing) =>
    boxesIn(drawGraph(drawing)[0]).flatMap(({ y }, at, boxes) => (at > 0 ? y - boxes[at - 1].y : [])),
  );
  expect(framed.map((step, at) => step - usual[at])).toEqual([0, 0, 15, 0, 15]);
});

test.each<[string, (at: number) => number[]]>([
  ["chain", (at) => [at - 1]],
  ["fan", () => [0]],
])("a large %s is cut into sheets that hold each node once, and link to each other", (_, sourcesOf) => {
  const sheets = drawGraph(linked(400, sourcesOf));
  expect(sheets.length).toBeGreaterThan(2);
  expect(sheets.flatMap(boxesIn).map(({ at }) => at)).toEqual([...Array(400).keys()]);
  for (const sheet of sheets.slice(1))
    expect(sheet).toContain(`href="#node-${sourcesOf(boxesIn(sheet)[0].at)[0]}"`);
});

test("nodes past the limit are listed", () => {
  const page = graphPage({ title: "many", drawing: linked(5002, () => []) });
  expect(page).toContain("2 more nodes, not drawn</h2><pre>layer 5000\nlayer 5001</pre>");
});

test("cycles, any ids and an empty graph are drawn; an edge to nowhere is refused", () => {
  const nodes = ["__proto__", "constructor"].map((id) => ({ id, label: id }));
  const edges = nodes.flatMap((from) => nodes.map((to) => ({ from: from.id, to: to.id })));
  expect(drawGraph({ nodes, edges })[0].match(/marker-end/g)).toHaveLength(4);
  expect(drawGraph({ nodes: [], edges: [] })).toEqual([]);
  expect(() => drawGraph({ nodes, edges: [{ from: "constructor", to: "x" }] })).toThrow('the node "x"');
});
