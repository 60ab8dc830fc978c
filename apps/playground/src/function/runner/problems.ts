// Finds the visitor's line in whatever their program threw.
import { WeftError } from "@weft/core";
import { FILE, type Place, type Problem, type Program } from "../program.ts";
import { placesFrom } from "../source-map.ts";
import { show } from "./output.ts";

/** A staged body reaches a variable through a handle, made at its top. The next frame is the line that used it. */
const HANDLE = /^\s*const \$+_/;

/** `address` is where the converted program was imported from. */
export function problemFrom(thrown: unknown, address: string, program: Program): Problem {
  if (!(thrown instanceof Error)) return { name: "Thrown", message: show(thrown) };
  const site = thrown instanceof WeftError ? thrown.site : undefined;
  const { line, column } = (site?.file === FILE ? site : placeOnStack(thrown, address, program)) ?? {};
  // The page shows the place itself, and one in the bundle would mean nothing.
  const message = site ? thrown.message.replace(/\n {2}at .*/, "") : String(thrown.message);
  return { name: String(thrown.name), message, line, column };
}

function placeOnStack({ stack = "" }: Error, address: string, { code, map }: Program): Place | undefined {
  const placeAt = placesFrom(map);
  const lines = code.split("\n");
  for (const frame of stack.split(`${address}:`).slice(1)) {
    const [line, column] = frame.split(":", 2).map((digits) => parseInt(digits));
    const place = placeAt({ line, column: column - 1 });
    if (place && !HANDLE.test(lines[line - 1])) return place;
  }
  return undefined;
}
