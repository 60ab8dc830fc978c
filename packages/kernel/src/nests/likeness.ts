// A model repeats its layers, and so its groups. Two groups with one description become the same kernel, so
// the second need not be written out to find that.
import type { Group } from "../fusion/group.ts";
import type { Buffer, Variable } from "../loops/program.ts";
import type { Term } from "../terms/term.ts";
import type { Surroundings } from "./evaluator.ts";

export interface Likeness {
  readonly description: string;
  /** What the group uses from outside, in the order of the description. */
  readonly outside: readonly (Buffer | Variable)[];
}

/** The fields of terms and passes that no kernel depends on. All the others are described, whatever they are. */
const IRRELEVANT = new Set(["id", "node", "home", "guard", "base"]);

/** Undefined if the group needs more from outside than whole buffers and variables. */
export function likenessOf(group: Group, surroundings: Surroundings): Likeness | undefined {
  const outside = new Map<Buffer | Variable, number>();
  const seen = new Map<object, number>();
  let isPlain = typeof group.blocks === "number";
  const number = (it: Buffer | Variable): number => outside.get(it) ?? outside.set(it, outside.size).size - 1;

  function term(it: Term): string {
    const [register, place] = [surroundings.register(it), surroundings.place(it)];
    isPlain &&= !it.length && it.kind !== "sort" && (place?.offset.isConstant ?? true);
    let where = "";
    if (register?.kind === "variable") where = `r${number(register)}`;
    else if (register?.kind === "literal") where = `=${describe(register.value)}`;
    else if (register) isPlain = false;
    if (place) where += `b${number(place.buffer)}+${place.offset.constant}`;
    if (where && !group.has(it)) return `${where} ${it.dtype} ${it.size}`;
    return where + fields(it.kind === "map" ? { ...it, operation: it.operation.op } : it);
  }

  function fields(it: object): string {
    let text = "{";
    for (const [key, value] of Object.entries(it))
      if (!IRRELEVANT.has(key)) text += `${key}:${describe(value)},`;
    return `${text}}`;
  }

  function describe(it: unknown): string {
    if (typeof it !== "object" || it === null) return Object.is(it, -0) ? "-0" : String(it);
    if (Array.isArray(it) || it instanceof Set) return `[${Array.from(it, describe).join()}]`;
    const known = seen.get(it);
    if (known !== undefined) return `#${known}`;
    seen.set(it, seen.size);
    return "home" in it ? term(it as Term) : fields(it);
  }

  const description = describe([group.blocks, group.cost, group.works.map(({ root }) => root), group.stages]);
  return isPlain ? { description, outside: [...outside.keys()] } : undefined;
}
