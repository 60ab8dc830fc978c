// Draws any directed graph, as SVG or as one self-contained page. It loads in a browser too.
export type { Drawing, DrawnEdge, DrawnGroup, DrawnNode, Tone } from "./drawing.ts";
export { graphPage, type Page, type Section } from "./page.ts";
export { drawGraph } from "./svg.ts";
