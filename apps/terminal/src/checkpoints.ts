// Where a run's checkpoint goes. No run replaces another's, unless it goes on from it.
import { accessSync, constants, existsSync, mkdirSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { ArgumentError, messageOf } from "@weft/core";
import type { TrainerFlags } from "./flags.ts";

const FOLDER = "runs";

export function checkpointPath(trainer: string, { out, resume }: TrainerFlags): string {
  const path = out ?? numbered(trainer, resume ? 0 : 1);
  if (existsSync(path) !== Boolean(resume)) {
    throw resume
      ? new ArgumentError(`There is no ${out ?? `earlier run in ${FOLDER}/`} to go on from.`, {
          fix: "Name a checkpoint with --out, or leave --resume out.",
        })
      : new ArgumentError(`${path} is there already.`, {
          fix: "Pass --resume, name another with --out, or remove it.",
        });
  }
  try {
    mkdirSync(dirname(path), { recursive: true });
    accessSync(dirname(path), constants.W_OK);
  } catch (cause) {
    throw new ArgumentError(`${path} cannot be written: ${messageOf(cause)}.`, {
      fix: "Name another with --out.",
    });
  }
  return path;
}

/** The latest run's file, or with `ahead` 1, the next one's. */
function numbered(trainer: string, ahead: number): string {
  const numbers = (existsSync(FOLDER) ? readdirSync(FOLDER) : []).map((file) => {
    const [, name, number] = /^(.*)-(\d+)\.safetensors$/.exec(file) ?? [];
    return name === trainer ? Number(number) : 0;
  });
  return join(FOLDER, `${trainer}-${Math.max(0, ...numbers) + ahead}.safetensors`);
}
