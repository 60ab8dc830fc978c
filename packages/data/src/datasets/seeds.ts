// A dataset's randomness is a hash of where an example stands. No generator has state that would need saving,
// or that parallel work could advance in another order.

const WORD = 2 ** 32;

function scramble(word: number): number {
  let bits = Math.imul(word ^ (word >>> 16), 0x21f0aaad);
  bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
  return bits ^ (bits >>> 15);
}

/** Hashes two whole numbers into one of 53 bits. */
export function mix(seed: number, value: number): number {
  let high = scramble(Math.floor(seed / WORD) + scramble((seed | 0) + 0x9e3779b9));
  const low = scramble(scramble(seed ^ high) + (value | 0));
  high = scramble(high + low + Math.floor(value / WORD));
  return (high >>> 11) * WORD + (scramble(low ^ high) >>> 0);
}

/** A short name for some contents, by which a change in them shows. */
export function digest(parts: Iterable<string | number>): string {
  let hash = 0;
  for (const part of parts) {
    if (typeof part === "string")
      for (let at = 0; at < part.length; at++) hash = mix(hash, part.charCodeAt(at));
    hash = mix(hash, typeof part === "string" ? -1 : part);
  }
  return hash.toString(36);
}
