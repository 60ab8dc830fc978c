// Tells the kinds of model file apart, and reads the options that describe one.
import { readingFile, type Shape } from "@weft/core/internal";
import { Refusal } from "../refusal.ts";

const GRAPH_MAGIC = "WEFTGRPH";

/** By its first bytes, since a name proves nothing. */
export async function kindOf(file: string): Promise<"graph" | "symbol"> {
  const start = await readingFile(file, async (source) =>
    new TextDecoder().decode(await source.read(0, Math.min(source.size, 4096))),
  );
  if (start !== "" && GRAPH_MAGIC.startsWith(start.slice(0, GRAPH_MAGIC.length))) return "graph";
  if (start.trimStart().startsWith("{")) return "symbol";
  throw new Refusal(
    `${file} is neither a symbol nor a saved graph.\nName a -symbol.json file, or one that saveFunction wrote.`,
  );
}

/** Each is `name=1,3,224,224`. Brackets around the sizes, and an x between them, are allowed too. */
export function parseShapes(flags: readonly string[]): Record<string, Shape> {
  const shapes = new Map<string, Shape>();
  for (const flag of flags) {
    const [, name = "", sizes = ""] =
      /^(.+)=\s*[[(]?((?:\s*\d{1,10}\s*[,x])*(?:\s*\d{1,10})?)\s*[\])]?$/s.exec(flag) ?? [];
    if (name === "") {
      throw new Refusal(`--shape ${flag} is not a name and sizes.\nWrite it as --shape data=1,3,224,224.`);
    }
    if (shapes.has(name)) throw new Refusal(`--shape gives ${name} twice.\nKeep one.`);
    shapes.set(name, (sizes.match(/\d+/g) ?? []).map(Number));
  }
  return Object.fromEntries(shapes);
}

export function refuseForGraph(file: string, given: Readonly<Record<string, boolean>>): void {
  const extra = Object.keys(given).find((name) => given[name]);
  if (extra === undefined) return;
  throw new Refusal(`${file} is a saved graph, which has its own shapes and weights.\nLeave out ${extra}.`);
}
