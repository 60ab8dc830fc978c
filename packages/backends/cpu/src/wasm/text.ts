// A module as people read it, in the manner of WebAssembly's folded text format.
import {
  type Definition,
  functionsOf,
  type Instruction,
  isInstruction,
  Local,
  type Module,
  type Wasm,
} from "./syntax.ts";

export function printModule(module: Module): string {
  return functionsOf(module)[1].map(printFunction).join("\n\n");
}

function printFunction({ name, params, result, body }: Definition): string {
  const numbers = new Map<Local, number>();
  const inline = (part: Instruction[number]): string => {
    if (isInstruction(part))
      return part.length === 2 && part[0].endsWith("32.const") ? inline(part[1]) : tree(part);
    if (typeof part !== "object") return String(part);
    if (!(part instanceof Local)) return `$${part.name}`;
    if (!numbers.has(part)) numbers.set(part, numbers.size);
    return `$${part.name}.${numbers.get(part)}`;
  };
  const tree = (parts: Instruction): string => `(${parts.map(inline).join(" ")})`;
  const lines = (statement: Wasm, indent: string): string[] => {
    if (!isInstruction(statement) || !["do", "if", "loop"].includes(statement[0]))
      return [indent + inline(statement)];
    const head = statement.slice(0, statement[0] === "if" ? 2 : 1);
    const inner = statement.slice(head.length) as Wasm[];
    if (statement[0] === "do") return inner.flatMap((part) => lines(part, indent));
    return [
      `${indent}(${head.map(inline).join(" ")}`,
      ...inner.flatMap((part) => lines(part, `${indent}  `)),
      `${indent})`,
    ];
  };
  const signature = params.map((param) => ` (param ${inline(param)} ${param.type})`).join("");
  const head = `(func $${name}${signature}${result ? ` (result ${result})` : ""}`;
  return [head, ...body.flatMap((statement) => lines(statement, "  ")), ")"].join("\n");
}
