import { checkOptions, type Container } from "@weft/core/internal";
import { checkVersion, type Dialect, parseDocument, readGraph, type SymbolJSON } from "./json.ts";
import { fromEntries, type Sym } from "./symbol.ts";

/** The symbol that `toJSON` gave, from that data or from its text. */
export function fromJSON(json: SymbolJSON | string, options?: { readonly container?: Container }): Sym {
  const { container } = checkOptions("fromJSON", options, ["container"]);
  const source = "the symbol's JSON";
  const document = parseDocument(json, source);
  checkVersion(document, source);
  return readSymbol(document, { source, container });
}

export function readSymbol(document: Record<string, unknown>, dialect: Dialect): Sym {
  return fromEntries(readGraph(document, dialect));
}
