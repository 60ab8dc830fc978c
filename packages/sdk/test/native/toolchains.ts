// The compilers and vector widths that this computer can try.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { Runtime } from "@weft/backend-native/internal";
import { Logger } from "@weft/core";
import { type TestContext, vi } from "vitest";

export interface Toolchain {
  readonly compiler: string;
  /** Empty for this processor's own. */
  readonly march: string;
}

export const COMPILERS = ["gcc", "clang"];

/** Where AVX2 is the widest that the processor has, its own build is the AVX2 one. */
const HAS_AVX512 = process.platform === "linux" && readFileSync("/proc/cpuinfo", "utf8").includes(" avx512f");
const MARCHES = process.arch === "x64" ? ["", "x86-64", ...(HAS_AVX512 ? ["x86-64-v3"] : [])] : [""];

export const TOOLCHAINS: Toolchain[] = COMPILERS.flatMap((compiler) =>
  MARCHES.map((march) => ({ compiler, march })),
);

/** A missing tool skips a test, except in CI. */
export function need(context: TestContext, tool: string, isThere = !spawnSync(tool, ["--version"]).error) {
  if (isThere) return;
  if (process.env.CI === "true") throw new Error(`${tool} is not installed.`);
  context.skip(`${tool} is not installed`);
}

export function withSettings<Result>(settings: Record<string, string>, action: () => Result): Result {
  for (const [name, value] of Object.entries(settings)) vi.stubEnv(name, value);
  try {
    return action();
  } finally {
    vi.unstubAllEnvs();
  }
}

export function runtimeFor({ compiler, march }: Toolchain): Runtime {
  return withSettings({ WEFT_CC: compiler, WEFT_MARCH: march }, () => new Runtime(new Logger()));
}
