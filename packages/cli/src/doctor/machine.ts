// What this computer offers Weft, found in the same ways as the backends find it.
import { detectFeatures } from "@weft/backend-cpu/internal";
import { findCompiler } from "@weft/backend-native/internal";
import { messageOf } from "@weft/core/internal";
import { cacheFolder, DiskCache } from "@weft/core/internal/node";
import { threadCount } from "@weft/kernel/internal/host";
import { accessSync, constants, readdirSync, readFileSync, statSync } from "node:fs";
import { availableParallelism, cpus } from "node:os";
import { join } from "node:path";

export interface Machine {
  /** Having none is no failure, since WebAssembly takes over. */
  readonly compiler:
    | { readonly version: string; readonly path: string; readonly vectorBits: number; readonly fma: boolean }
    | { readonly problem: string };
  readonly cpu: {
    readonly model: string;
    readonly cores: number;
    readonly threads: number | undefined;
    readonly features: readonly string[];
  };
  readonly webAssembly: { readonly fma: boolean } | undefined;
  readonly cache: { readonly folder: string; readonly parts: readonly CachePart[] };
  readonly problems: readonly string[];
}

interface CachePart {
  readonly name: string;
  readonly files: number;
  readonly bytes: number;
}

const CACHE_PARTS = ["native", "modules"] as const;
/** Those of a processor's hundred flags that bear on arithmetic. */
const FEATURE = /^(sse2|sse4_[12]|avx2?|fma|f16c|avx512(f|vl|bw|dq)|asimd|sve2?)$/;

export function examineMachine(): Machine {
  const problems = new Set<string>();
  const attempt = <Result>(action: () => Result): Result | undefined => {
    try {
      return action();
    } catch (error) {
      problems.add(messageOf(error));
      return undefined;
    }
  };
  const cacheOf = (part: (typeof CACHE_PARTS)[number]): DiskCache =>
    new DiskCache(part, (cause) =>
      problems.add(
        `The cache cannot be used, so each process compiles again: ${messageOf(cause)}
` + "Set WEFT_CACHE_DIR to a folder of your own that can be written.",
      ),
    );
  const threads = attempt(threadCount);
  const features = attempt(detectFeatures);
  return {
    compiler: compilerOf(() => cacheOf("native")),
    cpu: {
      model: cpus().at(0)?.model.trim() ?? "unknown",
      cores: availableParallelism(),
      threads,
      features: cpuFeatures(),
    },
    webAssembly: features && { fma: features.hasFma },
    cache: {
      folder: cacheFolder(),
      parts: CACHE_PARTS.flatMap((name) => attempt(() => measure(name, cacheOf(name))) ?? []),
    },
    problems: [...problems],
  };
}

function compilerOf(cache: () => DiskCache): Machine["compiler"] {
  try {
    const { version, command, dialect } = findCompiler(cache());
    return { version, path: command[0], vectorBits: dialect.vectorBytes * 8, fma: dialect.hasFma };
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

/** Only Linux lists them. Elsewhere, the compiler's line tells what is used. */
function cpuFeatures(): string[] {
  if (process.platform !== "linux") return [];
  try {
    const flags = /^(?:flags|Features)\s*:(.*)$/m.exec(readFileSync("/proc/cpuinfo", "utf8"))?.[1] ?? "";
    return flags.split(/\s+/).filter((flag) => FEATURE.test(flag));
  } catch {
    return [];
  }
}

function measure(name: string, { folder }: DiskCache): CachePart | undefined {
  if (folder === undefined) return undefined;
  accessSync(folder, constants.W_OK);
  const files = readdirSync(folder)
    .map((file) => statSync(join(folder, file), { throwIfNoEntry: false }))
    .flatMap((stats) => (stats?.isFile() ? stats.size : []));
  return { name, files: files.length, bytes: files.reduce((sum, size) => sum + size, 0) };
}
