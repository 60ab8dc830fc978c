// The program's console, as lines of text. There is a limit, so that a loop that prints cannot flood the page.
import { formatType } from "@weft/core";
import { isTensor } from "@weft/sdk";

const MOST = { lines: 200, characters: 2000, items: 40, depth: 4, elements: 10_000 };

export function captureConsole(write: (text: string) => void): void {
  let lines = 0;
  for (const method of ["log", "info", "debug", "warn", "error"] as const) {
    console[method] = (...values: unknown[]): void => {
      // In development, Vite's client is in this worker too.
      if (import.meta.env.DEV && typeof values[0] === "string" && values[0].startsWith("[vite]")) return;
      if (++lines === MOST.lines + 1) write(`(Only the first ${MOST.lines} lines are shown.)`);
      if (lines > MOST.lines) return;
      const shown = values[0] === "%s" && values.length > 1 ? values.slice(1) : values;
      const text = shown.map((value) => show(value)).join(" ");
      write(text.length > MOST.characters ? `${text.slice(0, MOST.characters)}…` : text);
    };
  }
}

export function show(value: unknown, depth = 0): string {
  if (typeof value === "string") return depth === 0 ? value : JSON.stringify(value);
  if (typeof value === "function") return `[function ${value.name}]`;
  if (isTensor(value)) {
    if (value.size > MOST.elements) return formatType(value);
    return show(value.dtype === "float32" ? shortest(value.toArray()) : value.toArray(), depth);
  }
  if (typeof value !== "object" || value === null || value instanceof Error) return String(value);
  if (depth > MOST.depth) return "…";
  const listed = <Item>(items: Item[], text: (item: Item) => string): string =>
    [...items.slice(0, MOST.items).map(text), ...(items.length > MOST.items ? ["…"] : [])].join(", ");
  if (Array.isArray(value) || value instanceof Set || value instanceof Map || ArrayBuffer.isView(value))
    return `[${listed(Array.from(value as Iterable<unknown>), (item) => show(item, depth + 1))}]`;
  if (value instanceof Date || value instanceof RegExp) return String(value);
  return `{ ${listed(Object.entries(value), ([key, item]) => `${key}: ${show(item, depth + 1)}`)} }`;
}

/** Without the digits that a float32 gains as a JavaScript number. */
function shortest(elements: unknown): unknown {
  if (Array.isArray(elements)) return elements.map(shortest);
  const value = Number(elements);
  const candidates = [6, 7, 8].map((digits) => Number(value.toPrecision(digits)));
  return candidates.find((short) => Math.fround(short) === value) ?? Number(value.toPrecision(9));
}
