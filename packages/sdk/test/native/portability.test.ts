// Generated C for processors that this one may not be, and under the sanitizers.
import { spawnSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { dialectOf, emit, FLAGS, macrosOf, wholeFile } from "@weft/backend-native/internal";
import { ARRAY_CLASS, type HostArray } from "@weft/core";
import { expect, onTestFinished, test } from "vitest";
import { expressionCases, mistakes } from "./expression-cases.ts";
import { need } from "./toolchains.ts";

function prepare(compiler: string, flags: string[]) {
  const folder = mkdtempSync(join(tmpdir(), "weft-portability-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const macros = macrosOf([compiler], flags);
  if (typeof macros === "string") throw new Error(macros);
  const dialect = dialectOf(macros);
  const cases = expressionCases(dialect.vectorBytes);
  const run = (file: string, words: string[]) => {
    const { status, stderr } = spawnSync(file, words, {
      cwd: folder,
      encoding: "utf8",
      env: { ...process.env, ASAN_OPTIONS: "detect_leaks=0" },
    });
    expect(stderr).toBe("");
    expect(status).toBe(0);
  };
  const compile = (more: string, words: string[]) => {
    writeFileSync(join(folder, "cases.c"), wholeFile(emit(cases.program, dialect)) + more);
    run(compiler, [
      ...FLAGS.filter((flag) => flag !== "-w"),
      "-Wno-psabi",
      "-Werror",
      ...flags,
      "cases.c",
      ...words,
    ]);
  };
  return { ...cases, folder, dialect, run, compile };
}

/** A C program that gives each tensor an allocation of its exact size, and passes them through a file. */
function harness(inputs: readonly HostArray[], outputs: readonly HostArray[]): string {
  const sizes = [...inputs, ...outputs].map(({ data }) => data.byteLength);
  return `
#include <stdio.h>
#include <stdlib.h>
static void in_turn(tasks_function *run, const void *given, idx tasks, int threads, char *scratch, idx bytes) {
  run(given, scratch, 0, tasks);
}
int main(void) {
  static const int sizes[] = {${sizes.join(", ")}};
  struct frame *frame = calloc(1, sizeof *frame + 8 * ${sizes.length});
  frame->memory = (idx)malloc(1);
  FILE *in = fopen("in", "rb"), *out = fopen("out", "wb");
  for (int i = 0; i < ${sizes.length}; i++) frame->tensors[i] = (idx)malloc(sizes[i]);
  for (int i = 0; i < ${inputs.length}; i++) if (!fread(address(frame->tensors[i]), sizes[i], 1, in)) return 1;
  weft_main(&(struct host){in_turn}, frame);
  for (int i = ${inputs.length}; i < ${sizes.length}; i++) fwrite(address(frame->tensors[i]), sizes[i], 1, out);
  return fclose(out);
}`;
}

function runAlone(compiler: string, flags: string[], emulator?: string) {
  const { inputs, cases, folder, run, compile } = prepare(compiler, flags);
  const expected = cases.map((it) => it.expected);
  writeFileSync(join(folder, "in"), Buffer.concat(inputs.map(({ data }) => new Uint8Array(data.buffer))));
  compile(harness(inputs, expected), ["-o", "cases", "-lm", ...(emulator ? ["-static"] : ["-O0"])]);
  run(emulator ?? "./cases", ["cases"]);
  const { buffer } = new Uint8Array(readFileSync(join(folder, "out")));
  let end = 0;
  const outputs = expected.map(
    ({ dtype, data }) => new ARRAY_CLASS[dtype](buffer.slice(end, (end += data.byteLength))),
  );
  expect(mistakes(cases, outputs)).toEqual([]);
}

test.for([
  { name: "AVX-512", compiler: "gcc", flags: ["-march=skylake-avx512"], vectorBytes: 64 },
  {
    name: "AVX-512",
    compiler: "clang",
    flags: ["--target=x86_64-linux-gnu", "-march=skylake-avx512"],
    vectorBytes: 64,
  },
  { name: "NEON", compiler: "clang", flags: ["--target=aarch64-linux-gnu"], vectorBytes: 16 },
])("$compiler compiles for $name", ({ compiler, flags, vectorBytes }, context) => {
  context.skip(compiler === "gcc" && process.arch !== "x64", "this gcc is not for x86");
  need(context, compiler);
  const { dialect, compile } = prepare(compiler, flags);
  expect(dialect).toMatchObject({ vectorBytes, hasFma: true });
  compile("", ["-c"]);
});

test("no expression has undefined behaviour or strays outside its tensor", (context) => {
  need(context, "gcc");
  runAlone("gcc", ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]);
});

// It needs Debian's qemu-user, gcc-aarch64-linux-gnu and libc6-dev-arm64-cross.
test.runIf(process.env.WEFT_TEST_ARM).for([
  { compiler: "aarch64-linux-gnu-gcc", flags: [] },
  { compiler: "clang", flags: ["--target=aarch64-linux-gnu"] },
])("NEON from $compiler runs right in an emulator", ({ compiler, flags }) =>
  runAlone(compiler, flags, "qemu-aarch64"),
);
