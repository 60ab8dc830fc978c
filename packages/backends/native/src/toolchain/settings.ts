import { ArgumentError, setting } from "@weft/core";

/** An environment variable that holds a count. */
export function countSetting(name: `WEFT_${string}`, most: number): number | undefined {
  const text = setting(name);
  if (text === undefined) return undefined;
  if (/^\s*\d+\s*$/.test(text) && Number(text) >= 1 && Number(text) <= most) return Number(text);
  throw new ArgumentError(`${name} is ${JSON.stringify(text)}, which is no whole number from 1 to ${most}.`, {
    fix: "Correct it, or unset it.",
    site: null,
  });
}
