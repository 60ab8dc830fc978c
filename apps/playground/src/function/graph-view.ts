// A drawn graph. It is one stop for Tab, and the arrow keys then go from node to node.
import type { Compilation } from "./program.ts";

const STEPS: Partial<Record<string, number>> = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

export function showGraph(
  parent: HTMLElement,
  { sheets, lines }: Compilation,
  onPick: (line: number | undefined) => void,
): void {
  const drawings = sheets.map((svg) => new DOMParser().parseFromString(svg, "image/svg+xml").documentElement);
  for (const svg of drawings) svg.style.setProperty("--width", `${svg.getAttribute("width")}px`);
  parent.replaceChildren(...drawings);

  const nodes = [...parent.querySelectorAll<SVGElement>(".node")];
  // Of a graph that is wider than its pane, the part with the first input shows.
  const [start, pane] = [nodes[0], parent].map((element) => element.getBoundingClientRect());
  parent.scrollTo(parent.scrollLeft + (start.left + start.right - pane.left - pane.right) / 2, 0);
  nodes.forEach((node, at) => {
    node.tabIndex = at === 0 ? 0 : -1;
    node.addEventListener("focus", () => {
      for (const other of nodes) other.tabIndex = other === node ? 0 : -1;
      onPick(lines[at]);
    });
    node.addEventListener("blur", () => onPick(undefined));
    node.addEventListener("keydown", (event) => {
      const step = STEPS[event.key];
      if (step === undefined) return;
      event.preventDefault();
      nodes[at + step]?.focus();
    });
  });
}
