// Call strings: `name`, `dotted.name` or `name(1, key='value')`, alone or in a chain with `|`.
import { type Literal, readLiteral } from "./literals.ts";
import { Scanner } from "./scanner.ts";

/** A parsed call string: a name, its positional arguments and its keywords. */
export interface Call {
  readonly name: string;
  readonly args: readonly Literal[];
  readonly kwargs: Readonly<Record<string, Literal>>;
}

/** Reads one call, as Python would. It evaluates nothing. */
export function parseCall(text: string): Call {
  const scanner = new Scanner(text);
  scanner.match(/(?:[ \t\f]*(?:#[^\r\n]*)?(?:\r\n?|\n))*/y);
  if (/[ \t]/.test(text.charAt(scanner.offset))) throw scanner.unexpected("a name");
  const call = readCall(scanner);
  scanner.skip(true);
  if (!scanner.atEnd) throw scanner.unexpected("the end of the call");
  return call;
}

/** Reads calls with `|` between them. Spaces, line breaks and empty steps are passed over. */
export function parseChain(text: string): Call[] {
  const scanner = new Scanner(text);
  const calls: Call[] = [];
  for (scanner.skip(true); !scanner.atEnd; scanner.skip(true)) {
    if (scanner.take("|")) continue;
    calls.push(readCall(scanner));
    scanner.skip(true);
    if (!scanner.atEnd && !scanner.take("|")) throw scanner.unexpected('"|"');
  }
  return calls;
}

function readCall(scanner: Scanner): Call {
  const { name, given } = readTarget(scanner);
  return { name, args: [], kwargs: {}, ...given };
}

type Arguments = Pick<Call, "args" | "kwargs">;

/** Any part of a call may be in brackets of its own. */
function readTarget(scanner: Scanner): { name: string; given?: Arguments } {
  const target: { name: string; given?: Arguments } = !scanner.take("(")
    ? { name: scanner.name() }
    : scanner.nested(() => {
        const inner = readTarget(scanner);
        if (!scanner.take(")")) throw scanner.unexpected('")"');
        return inner;
      });
  if (target.given) return target;
  while (scanner.take(".")) target.name += `.${scanner.name()}`;
  return scanner.take("(") ? { name: target.name, given: readArguments(scanner) } : target;
}

function readArguments(scanner: Scanner): Arguments {
  const args: Literal[] = [];
  const kwargs = new Map<string, Literal>();
  scanner.list(")", () => {
    scanner.skip();
    const start = scanner.offset;
    const isKeyword =
      scanner.word() !== undefined && scanner.take("=") && !scanner.text.startsWith("=", scanner.offset);
    scanner.offset = start;
    if (isKeyword) {
      const keyword = scanner.name();
      if (kwargs.has(keyword))
        throw scanner.error(`The keyword ${keyword} is given twice.`, "Drop one.", start);
      scanner.take("=");
      kwargs.set(keyword, readLiteral(scanner));
      return;
    }
    args.push(readLiteral(scanner));
    if (kwargs.size > 0)
      throw scanner.error("A positional argument follows a keyword.", "Move it forward, or name it.", start);
  });
  return { args, kwargs: Object.fromEntries(kwargs) };
}
