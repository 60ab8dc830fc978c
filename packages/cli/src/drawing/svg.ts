// Lays each sheet out with dagre, and writes it as SVG that needs no script and no style sheet.
import dagre from "@dagrejs/dagre";
import { type Drawing, type DrawnGroup, type DrawnNode, escaped, type Tone } from "./drawing.ts";
import { type Band, closingGaps } from "./rows.ts";
import { type Sheet, sheetsOf } from "./sheets.ts";

/** Nodes past this many are not drawn. */
export const MOST_DRAWN = 5000;

const MOST_LINKS_A_NODE = 4;
const MOST_CHARACTERS = 40;
const ROW_GAP = 30;

/** The font is monospaced, so that widths are known without measuring. */
const LABEL = { size: 13, advance: 7.9, line: 18 };
const NOTE = { size: 11, advance: 6.7, line: 14 };

const COLOURS: Record<Tone, readonly [fill: string, stroke: string]> = {
  grey: ["#f3f4f6", "#8b929e"],
  blue: ["#dfeafe", "#4a7fdc"],
  green: ["#dcf5e3", "#3f9d5e"],
  yellow: ["#fdf2cf", "#c79a1f"],
  red: ["#fde1df", "#d6554b"],
  purple: ["#ece3fb", "#8b63d6"],
};
const LINE = "#7b8494";

interface Box {
  readonly x: number;
  readonly y: number;
  readonly width: number;
  readonly height: number;
}

/** An `<svg>` element for each sheet of the graph's first 5,000 nodes. A graph of up to about 150 has one sheet. */
export function drawGraph(drawing: Drawing): string[] {
  const groups = new Map(drawing.groups?.map((group) => [group.id, group]));
  const sheets = sheetsOf(drawing, Math.min(drawing.nodes.length, MOST_DRAWN));
  return sheets.map((sheet) => drawSheet(sheet, drawing.nodes, groups));
}

function drawSheet(
  { first, end, links }: Sheet,
  nodes: readonly DrawnNode[],
  groups: ReadonlyMap<string, DrawnGroup>,
): string {
  // dagre keeps nodes in plain objects, so it gets keys of ours and never a user's name.
  const layout = new dagre.graphlib.Graph({ compound: true, multigraph: true });
  layout.setGraph({ nodesep: 24, ranksep: ROW_GAP, edgesep: 14, marginx: 16, marginy: 16 });
  const painters = new Map<string, (box: Box) => string>();
  const frames = new Map<DrawnGroup, string>();

  const enclose = (key: string, id: string | undefined): void => {
    const group = id === undefined ? undefined : groups.get(id);
    if (!group) return;
    let frame = frames.get(group);
    if (frame === undefined) {
      frames.set(group, (frame = `g${frames.size}`));
      layout.setNode(frame, {});
      enclose(frame, group.parent);
      painters.set(frame, (box) => paintFrame(group, box));
    }
    layout.setParent(key, frame);
  };
  for (let at = first; at < end; at++) {
    const { label, notes = [], group } = nodes[at];
    const width = Math.max(widthOf(label, LABEL), ...notes.map((note) => widthOf(note, NOTE))) + 20;
    layout.setNode(`n${at}`, { width, height: LABEL.line + notes.length * NOTE.line + 12 });
    enclose(`n${at}`, group);
    painters.set(`n${at}`, (box) => paintNode(nodes[at], at, box));
  }

  const isHere = (at: number): boolean => at >= first && at < end;
  const counts = new Map<number, number>();
  const stub = (key: string, text: string, target: number): void => {
    layout.setNode(key, { width: widthOf(text, NOTE) + 14, height: NOTE.line + 6 });
    painters.set(key, (box) => paintLink(text, target, box));
  };
  links.forEach(({ from, to, edge: { label, dashed } }, name) => {
    const keys = [from, to].map((at) => (isHere(at) ? `n${at}` : `s${name}`));
    if (!isHere(from) || !isHere(to)) {
      const [near, far] = isHere(from) ? [from, to] : [to, from];
      const count = (counts.get(near) ?? 0) + 1;
      counts.set(near, count);
      if (count > MOST_LINKS_A_NODE + 1) return;
      const text =
        count > MOST_LINKS_A_NODE ? "and more" : `${far === to ? "to" : "from"} ${nodes[far].label}`;
      stub(`s${name}`, text, far);
    }
    const room = label
      ? { width: widthOf(label, NOTE), height: NOTE.line, labelpos: "r", labeloffset: 4 }
      : {};
    layout.setEdge(keys[0], keys[1], { ...room, text: label, dashed }, String(name));
  });
  dagre.layout(layout);

  const { width = 0, height = 0 } = layout.graph();
  const routes = layout.edges().map((edge) => layout.edge(edge) as Route);
  const bands = [...painters.keys()].flatMap((key): Band[] => {
    const band = bandOf(layout.node(key));
    return isFrame(key) ? band.map((y) => [y, y]) : [band];
  });
  const labels = routes.flatMap(({ text, y = 0 }) => (text ? [bandOf({ y, height: NOTE.line })] : []));
  const moved = closingGaps([...bands, ...labels], ROW_GAP);
  const size = [width, moved(height)].map(Math.ceil);
  const paint = (wantsFrames: boolean): string[] =>
    [...painters].flatMap(([key, painter]) => {
      if (isFrame(key) !== wantsFrames) return [];
      const box = layout.node(key);
      const [top, bottom] = bandOf(box).map(moved);
      return painter({ ...box, y: (top + bottom) / 2, height: bottom - top });
    });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${size[0]}" height="${size[1]}" viewBox="0 0 ${size.join(" ")}"` +
      ` font-family="ui-monospace, Menlo, Consolas, monospace" font-size="${NOTE.size}" text-anchor="middle" fill="#1d2330">`,
    `<marker id="arrow-${first}" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">` +
      `<path d="M0 0L8 4L0 8z" fill="${LINE}"/></marker>`,
    ...paint(true),
    ...routes.map((route) => paintEdge(route, moved, `arrow-${first}`)),
    ...paint(false),
    "</svg>",
  ].join("\n");
}

const isFrame = (key: string): boolean => key.startsWith("g");

function bandOf({ y, height }: Pick<Box, "y" | "height">): Band {
  return [y - height / 2, y + height / 2];
}

function shortened(text: string): string {
  const characters = [...text.slice(0, 4 * MOST_CHARACTERS).replace(/\s+/g, " ")];
  return characters.length > MOST_CHARACTERS
    ? `${characters.slice(0, MOST_CHARACTERS - 1).join("")}…`
    : characters.join("");
}

function widthOf(text: string, { advance }: { advance: number }): number {
  // East Asian scripts and emoji take two cells.
  return shortened(text).replace(/[\u2e80-\u{10ffff}]/gu, "__").length * advance;
}

const round = (value: number): number => Math.round(value * 10) / 10;

function rectangle({ x, y, width, height }: Box, attributes: string): string {
  const place = `x="${round(x - width / 2)}" y="${round(y - height / 2)}"`;
  return `<rect ${place} width="${round(width)}" height="${round(height)}" ${attributes}/>`;
}

function write(text: string, x: number, y: number, attributes = ""): string {
  return `<text x="${round(x)}" y="${round(y)}" ${attributes}>${escaped(shortened(text))}</text>`;
}

function paintNode(
  { label, notes = [], tone = "grey", details = {} }: DrawnNode,
  at: number,
  box: Box,
): string {
  const [fill, stroke] = COLOURS[tone];
  const top = box.y - box.height / 2 + LABEL.line + 1;
  const about = [label, ...notes, ...Object.entries(details).map(([name, value]) => `${name}: ${value}`)];
  return [
    `<g class="node" id="node-${at}" tabindex="0"><title>${escaped(about.join("\n"))}</title>`,
    rectangle(box, `rx="6" fill="${fill}" stroke="${stroke}"`),
    write(label, box.x, top, `font-size="${LABEL.size}" font-weight="600"`),
    ...notes.map((note, line) => write(note, box.x, top + (line + 1) * NOTE.line + 1, 'fill="#4b5363"')),
    "</g>",
  ].join("");
}

function paintLink(text: string, target: number, box: Box): string {
  const outline = rectangle(box, `rx="10" fill="#fff" stroke="${LINE}" stroke-dasharray="3 2"`);
  return `<a href="#node-${target}">${outline}${write(text, box.x, box.y + 4, 'fill="#2d5fb8"')}</a>`;
}

function paintFrame({ label }: DrawnGroup, box: Box): string {
  const [left, top] = [box.x - box.width / 2, box.y - box.height / 2];
  return (
    rectangle(box, 'rx="8" fill="#8b63d6" fill-opacity=".06" stroke="#b9a4e4"') +
    write(label, left + 7, top + 12, 'text-anchor="start" fill="#6a45b0"')
  );
}

interface Route {
  readonly points: readonly { readonly x: number; readonly y: number }[];
  readonly x?: number;
  readonly y?: number;
  readonly text?: string;
  readonly dashed?: boolean;
}

/** A curve that bends at each of the route's points, through the middles between them. */
function paintEdge(route: Route, moved: (y: number) => number, arrow: string): string {
  const { x = 0, y = 0, text, dashed } = route;
  const points = route.points.map((point) => ({ x: point.x, y: moved(point.y) }));
  const steps = points.map((point, at) => {
    const here = `${round(point.x)} ${round(point.y)}`;
    if (at === 0 || at === points.length - 1) return `${at === 0 ? "M" : "L"}${here}`;
    const next = points[at + 1];
    return `Q${here} ${round((point.x + next.x) / 2)} ${round((point.y + next.y) / 2)}`;
  });
  const dashes = dashed ? ' stroke-dasharray="5 3"' : "";
  const line = `<path d="${steps.join("")}" fill="none" stroke="${LINE}"${dashes} marker-end="url(#${arrow})"/>`;
  return text ? line + write(text, x, moved(y) + 4, 'fill="#5b6474"') : line;
}
