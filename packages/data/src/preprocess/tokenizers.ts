// Tokenizers, which live in the registry under `tokenizers.`. The two here need no trained vocabulary.
import { ArgumentError, checkOptions, type Container, IndexError } from "@weft/core/internal";
import { type Keywords, lookup, register } from "@weft/registry";
import { readString } from "./arguments.ts";

/** Turns text into tokens and back. `tokenize` finds one in the registry, under `tokenizers.`. */
export interface Tokenizer {
  readonly vocabSize: number;
  readonly padToken: number;
  readonly eosToken: number;
  readonly bosToken: number;
  /** It adds no special token. */
  encode(text: string): number[];
  /** It stops at the first end token, and passes over padding and start tokens. */
  decode(tokens: Iterable<number>): string;
}

/** The tokenizer that a call such as `"bytes"` or `"chars('abc')"` names. */
export function tokenizer(
  call: string,
  keywords: Keywords = {},
  options: { container?: Container } = {},
): Tokenizer {
  const { container } = checkOptions("tokenizer", options, ["container"]);
  return lookup<Tokenizer>(call, keywords, { container, prefix: "tokenizers." })();
}

const SPECIAL = { padToken: 0, eosToken: 1, bosToken: 2 };
const FIRST_ORDINARY = 3;

/** From a way to number a text's pieces from 0, and back. */
function numbering(
  size: number,
  split: (text: string) => number[],
  join: (pieces: number[]) => string,
): Tokenizer {
  const vocabSize = FIRST_ORDINARY + size;
  return {
    ...SPECIAL,
    vocabSize,
    encode: (text) => split(readString("the text", text)).map((piece) => FIRST_ORDINARY + piece),
    decode(tokens) {
      const pieces: number[] = [];
      for (const token of Array.from(tokens, Number)) {
        if (token === SPECIAL.eosToken) break;
        if (!Number.isInteger(token) || token < 0 || token >= vocabSize) {
          throw new IndexError(`The token ${token} is not among this tokenizer's ${vocabSize}.`, {
            fix: "Decode with the tokenizer that encoded.",
          });
        }
        if (token >= FIRST_ORDINARY) pieces.push(token - FIRST_ORDINARY);
      }
      return join(pieces);
    },
  };
}

register("tokenizers.bytes")(() =>
  numbering(
    256,
    (text) => [...new TextEncoder().encode(text)],
    (bytes) => new TextDecoder("utf-8", { ignoreBOM: true }).decode(Uint8Array.from(bytes)),
  ),
);

const CODE_POINTS = 0x110000;

register("tokenizers.chars", { params: "alphabet=None, unknown=None" })((args: Keywords) => {
  if (args.alphabet === null) {
    return numbering(
      CODE_POINTS,
      (text) => Array.from(text, (character) => character.codePointAt(0) ?? 0),
      (points) => points.map((point) => String.fromCodePoint(point)).join(""),
    );
  }
  const unknown = args.unknown === null ? undefined : readString("unknown", args.unknown);
  const alphabet = [
    ...new Set([...readString("alphabet", args.alphabet), ...(unknown === undefined ? [] : [unknown])]),
  ];
  const places = new Map<string | undefined, number>(alphabet.map((character, at) => [character, at]));
  const placeOf = (character: string): number => {
    const place = places.get(character) ?? places.get(unknown);
    if (place !== undefined) return place;
    throw new ArgumentError(`the character ${JSON.stringify(character)} is not in the alphabet.`, {
      fix: "Add it, or name a stand-in, as in chars(alphabet, unknown='?').",
    });
  };
  return numbering(
    alphabet.length,
    (text) => Array.from(text, placeOf),
    (pieces) => pieces.map((place) => alphabet[place]).join(""),
  );
});
