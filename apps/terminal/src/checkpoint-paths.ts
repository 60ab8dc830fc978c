// Where a run's checkpoint goes. No run replaces another's, unless it goes on from it.
import { accessSync, constants, existsSync, mkdirSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { ArgumentError } from "@weft/sdk";
import type { TrainerFlags } from "./flags.ts";

const FOLDER = "runs";

/** `--out`, or the latest run's file. */
export function resumedPath(trainer: string, { out }: TrainerFlags): string {
  const path = out ?? pathOf(trainer, latestNumber(trainer));
  if (existsSync(path)) return path;
  throw new ArgumentError(`There is no ${out ?? `earlier run in ${FOLDER}/`} to go on from.`, {
    fix: "Name a checkpoint with --out, or leave --resume out.",
  });
}

/** `--out`, or the next run's file. */
export function freshPath(trainer: string, { out }: TrainerFlags): string {
  const path = out ?? pathOf(trainer, latestNumber(trainer) + 1);
  if (existsSync(path)) {
    throw new ArgumentError(`${path} is there already.`, {
      fix: "Pass --resume, name another with --out, or remove it.",
    });
  }
  try {
    mkdirSync(dirname(path), { recursive: true });
    accessSync(dirname(path), constants.W_OK);
  } catch (cause) {
    throw new ArgumentError(`${path} cannot be written: ${(cause as Error).message}.`, {
      fix: "Name another with --out.",
    });
  }
  return path;
}

function pathOf(trainer: string, number: number): string {
  return join(FOLDER, `${trainer}-${number}.safetensors`);
}

function latestNumber(trainer: string): number {
  const numbers = (existsSync(FOLDER) ? readdirSync(FOLDER) : []).map((file) => {
    const [, name, number] = /^(.*)-(\d+)\.safetensors$/.exec(file) ?? [];
    return name === trainer ? Number(number) : 0;
  });
  return Math.max(0, ...numbers);
}
