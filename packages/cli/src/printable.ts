// Text from a file must not move the terminal's cursor or recolour it.
import { stripVTControlCharacters } from "node:util";

/** A name, on one line, with its control characters spelt out. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (character) => {
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
}

/** Logs and errors lose their colours, and keep their lines. */
export function printableLines(text: string): string {
  return stripVTControlCharacters(text).replace(/[^\n\t]+/g, printable);
}
