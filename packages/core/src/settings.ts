import { ArgumentError } from "./errors.ts";

/** An environment variable, where there is an environment. An empty one counts as unset. */
export function setting(name: `WEFT_${string}`): string | undefined {
  return (typeof process === "undefined" ? undefined : process.env[name]) || undefined;
}

/** The stages of a call that `WEFT_DEBUG` can show, in order. */
const STAGES = ["source", "graph", "code"] as const;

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
