// Parsers of flags' values, for Commander.
import { InvalidArgumentError } from "commander";

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

export function positiveNumber(text: string): number {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError("Give a number above 0, such as 0.003.");
}

export function fraction(text: string): number {
  if (text.trim() !== "" && Number(text) >= 0 && Number(text) < 1) return Number(text);
  throw new InvalidArgumentError("Give a number from 0 to below 1, such as 0.2.");
}
