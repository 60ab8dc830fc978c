// One HTML file that shows a graph and tables about it. It fetches nothing, and its policy lets it fetch nothing.
import { type Drawing, escaped } from "./drawing.ts";
import { drawGraph, MOST_DRAWN } from "./svg.ts";

/** Text or a table, under a heading. */
export type Section =
  | { readonly heading: string; readonly text: string }
  | {
      readonly heading: string;
      readonly columns: readonly string[];
      readonly rows: readonly (readonly string[])[];
    };

/** What `graphPage` shows. */
export interface Page {
  readonly title: string;
  /** Headline figures, by name. */
  readonly facts?: Readonly<Record<string, string>>;
  readonly drawing: Drawing;
  /** They follow the graph. */
  readonly sections?: readonly Section[];
}

/** A browser is slow to lay out a longer table, so it becomes text with tabs. */
const MOST_ROWS = 3000;

const STYLE = `
body { margin: 0; height: 100vh; display: grid; grid-template: auto minmax(0, 1fr) / minmax(0, 1fr) min(22rem, 30vw);
  font: 14px/1.45 system-ui, sans-serif; color: #1d2330; background: #fff }
header { grid-column: 1 / 3; padding: .6rem 1rem; border-bottom: 1px solid #d8dce3; display: flex; flex-wrap: wrap;
  gap: .3rem 1.5rem; align-items: center }
h1 { font-size: 1.15rem; margin: 0; overflow-wrap: anywhere }
h2 { font-size: 1rem; margin: 1.5rem 0 .5rem }
header span, .sheet { color: #5b6474 } header b { color: #1d2330 }
nav { margin-left: auto; display: flex; flex-wrap: wrap; gap: .8rem; align-items: center }
a { color: #2d5fb8 }
main { overflow: auto; padding: 0 1rem 2rem }
aside { overflow: auto; padding: 1rem; border-left: 1px solid #d8dce3; background: #f9fafb }
pre { margin: 0; font: 12px/1.6 ui-monospace, Menlo, Consolas, monospace; white-space: pre-wrap; overflow-wrap: anywhere }
#about::first-line { font-weight: 700; font-size: 14px }
svg { display: block; margin: auto; zoom: var(--zoom, 1) }
.sheet { text-align: center; border-top: 1px dashed #d8dce3; margin: .5rem 0 0 }
.node { cursor: pointer; outline: none }
.found rect { stroke: #e8590c; stroke-width: 2 } .picked rect { stroke: #1d2330; stroke-width: 3 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { text-align: left; vertical-align: top; padding: .2rem 1.2rem .2rem 0; border-bottom: 1px solid #e8eaee;
  white-space: pre-wrap; overflow-wrap: anywhere }`;

// It reads the page's own text and sets only `textContent`, so no name is ever parsed as markup.
const SCRIPT = `
const [about, search, count, zoom] = ["about", "search", "count", "zoom"].map((id) => document.getElementById(id));
const nodes = [...document.querySelectorAll(".node")];
const textOf = (node) => node.firstElementChild.textContent;
let found = [];
let next = 0;
function pick(node, scrolls) {
  if (!node) return;
  document.querySelector(".picked")?.classList.remove("picked");
  node.classList.add("picked");
  about.textContent = textOf(node);
  if (scrolls) node.scrollIntoView({ block: "center", inline: "center" });
}
const showNext = () => pick(found[next++ % found.length], true);
for (const node of nodes) node.onclick = node.onfocus = () => pick(node);
onhashchange = () => pick(nodes.find((node) => "#" + node.id === location.hash), true);
search.oninput = () => {
  const wanted = search.value.toLowerCase();
  found = nodes.filter((node) =>
    node.classList.toggle("found", wanted !== "" && textOf(node).toLowerCase().includes(wanted)));
  count.textContent = wanted && found.length + " found";
  next = 0;
  showNext();
};
search.onkeydown = ({ key }) => { if (key === "Enter") showNext(); };
zoom.oninput = () => document.body.style.setProperty("--zoom", zoom.value);`;

/** The whole page. Nodes past the first 5,000 are listed instead of drawn. */
export function graphPage({ title, facts = {}, drawing, sections = [] }: Page): string {
  const sheets = drawGraph(drawing).map((svg, at, { length }) =>
    length > 1 ? `<p class="sheet">Sheet ${at + 1} of ${length}</p>\n${svg}` : svg,
  );
  const undrawn = drawing.nodes
    .slice(MOST_DRAWN)
    .map(({ label, notes = [] }) => [label, ...notes].join("  "));
  const rest = {
    heading: `${undrawn.length.toLocaleString("en")} more nodes, not drawn`,
    text: undrawn.join("\n"),
  };
  const all = undrawn.length > 0 ? [rest, ...sections] : sections;
  const figures = Object.entries(facts).map(
    ([name, value]) => `<span>${escaped(name)} <b>${escaped(value)}</b></span>`,
  );
  const links = all.slice(0, 5).map(({ heading }, at) => `<a href="#section-${at}">${escaped(heading)}</a>`);
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escaped(title)}</title>
<style>${STYLE}</style>
<header><h1>${escaped(title)}</h1>${figures.join("")}
<nav><a href="#graph">Graph</a>${links.join("")}
<label>Zoom <input id="zoom" type="range" min="0.1" max="2" step="0.05" value="1"></label>
<input id="search" type="search" placeholder="Find a node" aria-label="Find a node"><span id="count"></span></nav></header>
<main><div id="graph">${sheets.join("\n")}</div>
${all.map(writeSection).join("\n")}</main>
<aside><pre id="about">Pick a node to see it here.</pre></aside>
<script>${SCRIPT}</script>
</html>
`;
}

function writeSection(section: Section, at: number): string {
  const heading = `<h2 id="section-${at}">${escaped(section.heading)}</h2>`;
  if ("text" in section) return heading + writeText(section.text);
  const { columns, rows } = section;
  if (rows.length > MOST_ROWS)
    return heading + writeText([columns, ...rows].map((row) => row.join("\t")).join("\n"));
  const line = (cells: readonly string[], tag: string): string =>
    `<tr>${cells.map((cell) => `<${tag}>${escaped(cell)}</${tag}>`).join("")}</tr>`;
  return `${heading}<table>${[line(columns, "th"), ...rows.map((row) => line(row, "td"))].join("\n")}</table>`;
}

/** A long text starts folded, where it costs the browser nothing. */
function writeText(text: string): string {
  const block = `<pre>${escaped(text)}</pre>`;
  return text.length > 50_000 ? `<details><summary>Show</summary>${block}</details>` : block;
}
