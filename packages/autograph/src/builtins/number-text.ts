// Python's grammar for `int("…")` and `float("…")`. Each function gives undefined for text outside it.

const SPACE = /^[\p{White_Space}]+|[\p{White_Space}]+$/gu;
const PREFIX_BASE: Readonly<Record<string, number | undefined>> = { "0b": 2, "0o": 8, "0x": 16 };
const DIGITS = String.raw`\d+(?:_\d+)*`;
const DECIMAL = new RegExp(
  String.raw`^[+-]?(?:${DIGITS}(?:\.(?:${DIGITS})?)?|\.${DIGITS})(?:e[+-]?${DIGITS})?$`,
);

/** Python's own limit, which keeps a huge string from taking quadratic time. */
const MAX_DIGITS = 4300;

/** `base` is 2 to 36, or 0 to read it from the text's prefix. */
export function parseInteger(text: string, base: number): bigint | undefined {
  const [, sign, body] = /^([+-]?)([^]*)$/.exec(normalize(text)) ?? [];
  const prefixed = PREFIX_BASE[body.slice(0, 2)];
  const hasPrefix = prefixed !== undefined && (base === 0 || base === prefixed);
  const radix = hasPrefix ? prefixed : base || 10;
  const written = hasPrefix ? body.slice(2).replace(/^_/, "") : body;
  if (written.length > MAX_DIGITS || !/^[\da-z]+(?:_[\da-z]+)*$/.test(written)) return undefined;
  // With no base, "010" could be meant as octal.
  if (base === 0 && !hasPrefix && /^0.*[1-9]/.test(written)) return undefined;
  let value = 0n;
  for (const character of written.replaceAll("_", "")) {
    const digit = Number.parseInt(character, radix);
    if (Number.isNaN(digit)) return undefined;
    value = value * BigInt(radix) + BigInt(digit);
  }
  return sign === "-" ? -value : value;
}

export function parseDecimal(text: string): number | undefined {
  const plain = normalize(text);
  if (/^[+-]?nan$/.test(plain)) return NaN;
  if (/^[+-]?inf(?:inity)?$/.test(plain)) return plain.startsWith("-") ? -Infinity : Infinity;
  return DECIMAL.test(plain) ? Number(plain.replaceAll("_", "")) : undefined;
}

function normalize(text: string): string {
  return text
    .replace(SPACE, "")
    .replace(/[A-Z]/g, (letter) => letter.toLowerCase())
    .replace(/(?![0-9])\p{Nd}/gu, digitValue);
}

/** Unicode lays out each script's digits from zero to nine, in runs that may touch. */
function digitValue(digit: string): string {
  const code = digit.codePointAt(0) ?? 0;
  let first = code;
  while (/\p{Nd}/u.test(String.fromCodePoint(first - 1))) first--;
  return String((code - first) % 10);
}
