import { closest, distance } from "fastest-levenshtein";

const MOST_LISTED = 30;

/** Advice on a word that is not among the known ones: the nearest, if one is near, or else the list. */
export function adviceOn(word: string, known: readonly string[]): string | undefined {
  if (known.length === 0) return undefined;
  const nearest = closest(word.slice(0, 200), known);
  if (distance(word.slice(0, 200), nearest) <= Math.max(2, nearest.length / 3))
    return `Did you mean "${nearest}"?`;
  const sameEnding = known.find((name) => name.endsWith(`.${word}`));
  if (sameEnding !== undefined) return `Did you mean "${sameEnding}"?`;
  return `Choose from: ${known.slice(0, MOST_LISTED).join(", ")}${known.length > MOST_LISTED ? "..." : "."}`;
}
