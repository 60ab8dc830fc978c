// Converts a visitor's source, and finds its imports for the runner to link.
import { parse } from "@babel/parser";
import { transform } from "@weft/autograph/transform";
import { FILE, type Import, type Problem, type Program } from "../program.ts";
import { placesFrom } from "../source-map.ts";

const MOST_CHARACTERS = 50_000;

/** How Babel's errors tell their place. */
interface Located extends Error {
  readonly loc?: { readonly line: number; readonly column: number };
}

export function convertProgram(source: string): Program | Problem {
  if (source.length > MOST_CHARACTERS) {
    const most = MOST_CHARACTERS.toLocaleString("en");
    return { name: "Too long", message: `The playground takes up to ${most} characters.` };
  }
  try {
    const { code, map } = transform(source, { filename: FILE, guards: true });
    return withImports({ source, code, map: JSON.stringify(map) });
  } catch (thrown) {
    const error = thrown as Located;
    const { name, message, loc } = (error.cause as Located | undefined) ?? error;
    if (!loc) return { name, message };
    return { name, message: message.replace(/ \(\d+:\d+\)$/, ""), line: loc.line, column: loc.column + 1 };
  }
}

function withImports(program: Omit<Program, "imports">): Program | Problem {
  const placeAt = placesFrom(program.map);
  let file: ReturnType<typeof parse>;
  try {
    file = parse(program.code, { sourceType: "module" });
  } catch (thrown) {
    // The converter leaves decorators to a bundler, and an engine would refuse them without naming a line.
    const { loc, message } = thrown as Located;
    const problem = /decorator/i.test(message) ? "The playground does not take decorators." : message;
    return { name: "SyntaxError", message: problem, ...(loc && placeAt(loc)) };
  }
  const imports = file.program.body.flatMap((statement): Import[] => {
    if (!("source" in statement) || !statement.source) return [];
    const { value, start, end, loc } = statement.source;
    const names = (statement.type === "ImportDeclaration" ? statement.specifiers : []).flatMap((one) => {
      if (one.type === "ImportNamespaceSpecifier") return [];
      const imported = one.type === "ImportSpecifier" ? one.imported : { value: "default" };
      const name = "name" in imported ? imported.name : imported.value;
      return { name, place: one.loc ? placeAt(one.loc.start) : undefined };
    });
    const place = loc ? placeAt(loc.start) : undefined;
    return [{ specifier: value, start: start ?? 0, end: end ?? 0, place, names }];
  });
  return { ...program, imports };
}
