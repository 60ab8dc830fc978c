// Finds the system's C compiler and learns what it makes code for. The answer is cached, so that a warm start
// runs no compiler.
import { spawnSync } from "node:child_process";
import { accessSync, constants, realpathSync, statSync } from "node:fs";
import { delimiter, resolve } from "node:path";
import { BackendError, setting } from "@weft/core/internal";
import { type DiskCache, cacheKey } from "@weft/core/internal/node";
import type { Dialect } from "../c/prelude.ts";
import { processorIdentity } from "./machine.ts";

export interface Compiler {
  /** The program and its flags. */
  readonly command: readonly string[];
  /** Differs whenever the same source could give different machine code. */
  readonly identity: string;
  readonly version: string;
  readonly dialect: Dialect;
  readonly vectorRegisters: number;
}

type Macros = Readonly<Record<string, string | undefined>>;

export const FLAGS = [
  ...["-std=gnu11", "-O2", "-fPIC", "-pipe", "-w", "-fvisibility=hidden"],
  // Only an explicit `fma` may fuse. Nobody reads errno or the floating-point flags.
  ...["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math", "-fno-builtin-pow"],
  // Tensors of different dtypes take turns in the arena.
  "-fno-strict-aliasing",
];

const LEAST_VERSIONS = { gcc: 9, clang: 10 };
const INSTALL = "Install gcc or clang (`apt install gcc`, `xcode-select --install`), or name one in WEFT_CC.";
/** The macros that stand for instructions which a processor may lack. */
const FEATURE = /^__(S?SSE\w+|AVX\w*|FMA4?|F16C|BMI2?|LZCNT|POPCNT|MOVBE|XOP)__$|^__ARM_FEATURE_/;

export function findCompiler(cache: DiskCache): Compiler {
  const program = chosenProgram();
  const { size, mtimeMs } = statSync(program[0]);
  const architecture = setting("WEFT_MARCH");
  const question = JSON.stringify([program, realpathSync(program[0]), size, mtimeMs, architecture]);
  const key = cacheKey("compiler", question, processorIdentity());
  let answer = cache.find(key)?.content;
  if (!answer) cache.keep(key, (answer = Buffer.from(JSON.stringify(probe(program, architecture)))));
  const { flags, macros } = JSON.parse(answer.toString()) as ReturnType<typeof probe>;
  const dialect = dialectOf(macros);
  const width = dialect.vectorBytes === 64 ? ["-mprefer-vector-width=512"] : [];
  // gcc would spend time on noting where each token of a macro came from.
  const haste = dialect.compiler === "gcc" ? ["-ftrack-macro-expansion=0"] : [];
  const command = [...program, ...FLAGS, ...flags, ...width, ...haste];
  return {
    command,
    identity: cacheKey(key, answer, command.join(" ")),
    version: `${dialect.compiler} ${/\d+(\.\d+)+/.exec(macros.__VERSION__ ?? "")?.[0] ?? ""}`.trim(),
    dialect,
    vectorRegisters: dialect.vectorBytes === 64 || dialect.architecture === "arm" ? 32 : 16,
  };
}

/** What a compiler's predefined macros say about it and its target. */
export function dialectOf(macros: Macros): Dialect {
  const has = (...names: string[]): boolean => names.every((name) => `__${name}__` in macros);
  const architecture = has("x86_64") ? "x86" : has("aarch64") ? "arm" : "other";
  return {
    compiler: has("clang") ? "clang" : "gcc",
    architecture,
    vectorBytes: has("AVX512F", "AVX512VL", "AVX512BW", "AVX512DQ") ? 64 : has("AVX2") ? 32 : 16,
    hasFma: has("FMA") || architecture === "arm" || (architecture === "other" && "__FP_FAST_FMA" in macros),
    hasSse4: has("SSE4_1"),
  };
}

/** The macros that a compiler predefines under some flags, or else what it said. */
export function macrosOf([file, ...words]: readonly string[], flags: readonly string[]): Macros | string {
  const asked = [...words, ...flags, "-dM", "-E", "-x", "c", "/dev/null"];
  const { status, stdout, stderr, error } = spawnSync(file, asked, { encoding: "utf8", timeout: 60_000 });
  if (status !== 0)
    return error?.message ?? (stderr.trim().slice(0, 1000) || `it ended with status ${status}.`);
  return Object.fromEntries(
    [...stdout.matchAll(/^#define (\w+) (.*)$/gm)].map(([, name, text]) => [name, text]),
  );
}

function probe(program: readonly string[], architecture?: string): { flags: string[]; macros: Macros } {
  let flags = [process.arch === "x64" ? "-march=native" : "-mcpu=native"];
  let macros = macrosOf(program, flags);
  if (typeof macros === "string") macros = macrosOf(program, (flags = []));
  if (typeof macros === "string")
    throw refusal(`The C compiler ${program[0]} does not work: ${macros}`, INSTALL);
  const { compiler } = dialectOf(macros);
  const version = Number(macros.__clang_major__ ?? macros.__GNUC__);
  if (!(version >= LEAST_VERSIONS[compiler]) || macros.__SIZEOF_LONG__ !== "8") {
    const { gcc, clang } = LEAST_VERSIONS;
    throw refusal(`${program[0]} is not a 64-bit gcc ${gcc} or clang ${clang}, or newer.`, INSTALL);
  }
  if (architecture === undefined) return { flags, macros };

  const native = macros;
  const fix = "Name an architecture that this processor can run, such as x86-64, or unset it.";
  macros = macrosOf(program, (flags = [`-march=${architecture}`]));
  if (typeof macros === "string") throw refusal(`The C compiler does not take WEFT_MARCH: ${macros}`, fix);
  const missing = Object.keys(macros).filter((name) => FEATURE.test(name) && !(name in native));
  if (missing.length === 0) return { flags, macros };
  const names = missing.map((name) => name.replace(/^_+|_+$/g, "")).sort();
  throw refusal(`WEFT_MARCH is ${architecture}, but this processor lacks ${names.join(", ")}.`, fix);
}

/** The compiler's absolute path, and any words that came with it. */
function chosenProgram(): string[] {
  for (const variable of ["WEFT_CC", "CC"]) {
    const text = process.env[variable]?.trim();
    if (!text) continue;
    const [first, ...words] = locate(text) ? [text] : text.split(/\s+/);
    const path = locate(first);
    if (path) return [path, ...words];
    throw refusal(
      `${variable} names the C compiler "${first}", which was not found.`,
      "Correct it, or unset it.",
    );
  }
  for (const name of ["gcc", "clang", "cc"]) {
    const path = locate(name);
    if (path) return [path];
  }
  throw refusal("No C compiler was found.", INSTALL);
}

function locate(name: string): string | undefined {
  const folders = name.includes("/") ? ["."] : (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  return folders
    .map((folder) => resolve(folder, name))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return statSync(path).isFile();
      } catch {
        return false;
      }
    });
}

function refusal(problem: string, fix: string): BackendError {
  return new BackendError(problem, { fix, site: null });
}
