// Python's string and bytes literals.
import { characterNamed, hasCharacterNames } from "./character-names.ts";
import type { Scanner } from "./scanner.ts";

const OPENING = /(rb|br|rf|fr|[rbuf])?('''|"""|'|")/iy;
const BREAK = /\r\n?|\n/y;
const OCTAL = /[0-7]{1,3}/y;
const CHARACTER_NAME = /\{([^}'"]*)\}/y;
const HEX = { x: /[\da-f]{2}/iy, u: /[\da-f]{4}/iy, U: /[\da-f]{8}/iy };
const SIMPLE = new Map(Object.entries({ a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" }));

/** The literal that starts here, joined with any that follow it, or undefined if none starts here. */
export function readString(scanner: Scanner): string | Uint8Array | undefined {
  let [text, isBytes]: [string | undefined, boolean] = [undefined, false];
  for (;;) {
    scanner.skip();
    const start = scanner.offset;
    const opening = scanner.match(OPENING);
    if (!opening) break;
    const prefix = opening.at(1)?.toLowerCase() ?? "";
    if (prefix.includes("f"))
      throw scanner.error("An f-string would have to be evaluated.", "Drop the f.", start);
    if (text !== undefined && isBytes !== prefix.includes("b")) {
      throw scanner.error("Text and bytes cannot be joined.", "Put a comma between them.", start);
    }
    isBytes = prefix.includes("b");
    text = (text ?? "") + readBody(scanner, opening[2], prefix.includes("r"), isBytes, start);
  }
  return text !== undefined && isBytes ? Uint8Array.from(text, (byte) => byte.charCodeAt(0)) : text;
}

function readBody(scanner: Scanner, quote: string, isRaw: boolean, isBytes: boolean, start: number): string {
  const { text } = scanner;
  const unclosed = (): Error => scanner.error("This string is never closed.", `End it with ${quote}.`, start);
  const next = (): string => {
    if (scanner.atEnd) throw unclosed();
    if (isBytes && text[scanner.offset] > "\x7f")
      throw scanner.error("Bytes can hold only ASCII.", "Use \\x escapes.");
    return scanner.match(BREAK) ? "\n" : text[scanner.offset++];
  };
  let body = "";
  while (!text.startsWith(quote, scanner.offset)) {
    const character = next();
    if (character === "\n" && quote.length === 1) throw unclosed();
    if (character !== "\\") body += character;
    else if (isRaw) body += character + next();
    else body += readOctal(scanner) ?? readEscape(scanner, next(), isBytes);
  }
  scanner.offset += quote.length;
  return body;
}

function readOctal(scanner: Scanner): string | undefined {
  const digits = scanner.match(OCTAL);
  return digits ? String.fromCharCode(parseInt(digits[0], 8)) : undefined;
}

function readEscape(scanner: Scanner, letter: string, isBytes: boolean): string {
  const bad = (problem: string, fix: string): Error => scanner.error(problem, fix, start);
  const start = scanner.offset - 2;
  if (letter === "\n") return "";
  if (`\\'"`.includes(letter)) return letter;
  if (letter === "x" || (!isBytes && (letter === "u" || letter === "U"))) {
    const codePoint = parseInt(scanner.match(HEX[letter])?.[0] ?? "", 16);
    if (codePoint <= 0x10ffff) return String.fromCodePoint(codePoint);
    throw bad(`\\${letter} is not followed by the hex digits of a character.`, "For a backslash, write two.");
  }
  if (letter === "N" && !isBytes) {
    const name = scanner.match(CHARACTER_NAME)?.[1];
    if (!hasCharacterNames()) throw bad("Characters have no names in a browser.", "Write it as \\uXXXX.");
    const character = name === undefined ? undefined : characterNamed(name);
    if (character !== undefined) return character;
    throw bad("\\N is not followed by the {NAME} of a character.", "For a backslash, write two.");
  }
  return SIMPLE.get(letter) ?? `\\${letter}`;
}
