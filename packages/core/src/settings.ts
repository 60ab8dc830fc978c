import { ArgumentError } from "./errors.ts";

/** An environment variable, where there is an environment. An empty one counts as unset. */
export function setting(name: `WEFT_${string}`): string | undefined {
  return (typeof process === "undefined" ? undefined : process.env[name]) || undefined;
}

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

/** An environment variable that is a switch. */
export function flagSetting(name: `WEFT_${string}`): boolean {
  const text = setting(name) ?? "0";
  if (/^(0|1|false|true)$/i.test(text)) return /^[1t]/i.test(text);
  throw new ArgumentError(`${name} is ${JSON.stringify(text)}.`, { fix: "Set it to 1 or 0.", site: null });
}

/** The stages of a call that `WEFT_DEBUG` can show, in order. */
const STAGES = ["source", "graph", "code"] as const;

/** A stage of a call that `WEFT_DEBUG` can show. */
export type Stage = (typeof STAGES)[number];

/** Whether `WEFT_DEBUG` asks for a stage. It holds stages with commas between them, or `1` for all. */
export function isDebugging(stage: Stage): boolean {
  const asked = setting("WEFT_DEBUG")?.toLowerCase();
  if (asked === undefined || asked === "0" || asked === "false") return false;
  if (asked === "1" || asked === "true" || asked === "all") return true;
  const stages = asked.split(/[\s,]+/).filter(Boolean);
  const unknown = stages.find((name) => !STAGES.includes(name as Stage));
  if (unknown !== undefined) {
    throw new ArgumentError(`WEFT_DEBUG names "${unknown}", which is no stage.`, {
      fix: `Set it to 1, or to some of ${STAGES.join(",")}.`,
      site: null,
    });
  }
  return stages.includes(stage);
}
