import { execFileSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, WEFT } from "./project.ts";

test("it reports the compiler, the processor, the backends and the cache", () => {
  const { node, env } = project({});
  const settings = { WEFT_BACKEND: "", WEFT_CC: "gcc", WEFT_THREADS: "3", TEMPORAL_API_KEY: "secret" };
  const { stdout, status } = node([WEFT, "doctor", "--json"], settings);
  expect(status).toBe(0);
  expect(stdout).not.toContain("secret");
  const { compiler, cpu, backends, cache, environment } = JSON.parse(stdout);
  expect(compiler.version).toContain(execFileSync("gcc", ["-dumpversion"], { encoding: "utf8" }).trim());
  expect(cpu.threads).toBe(3);
  if (process.platform === "linux") expect(cpu.features.join(" ")).toMatch(/sse2|asimd/);
  expect(backends[0]).toMatchObject({ name: "native", starts: true, default: true });
  expect(environment.WEFT_THREADS).toBe("3");
  const native = join(env.WEFT_CACHE_DIR, "native");
  const sizes = readdirSync(native)
    .map((file) => statSync(join(native, file)))
    .filter((it) => it.isFile())
    .map((it) => it.size);
  expect(cache.folder).toBe(env.WEFT_CACHE_DIR);
  expect(cache.parts[0]).toEqual({
    name: "native",
    files: sizes.length,
    bytes: sizes.reduce((a, b) => a + b),
  });
});

test("with no compiler it says what to do, and passes, since WebAssembly takes over", () => {
  const { stdout, status } = project({}).node([WEFT, "doctor"], { WEFT_BACKEND: "", PATH: "" });
  expect(stdout).toMatch(/^Compiler +none\n +No C compiler was found\.\n +Install gcc/m);
  expect(stdout).toMatch(/^cpu +\d+ +yes +the default/m);
  expect(status).toBe(0);
});

test.each([
  [{ WEFT_BACKEND: "absent" }, /no backend named "absent"/],
  [{ WEFT_THREADS: "many" }, /WEFT_THREADS is "many"/],
  [{ WEFT_CACHE_DIR: "file" }, /The cache cannot be used/],
])("with %j it still reports, and fails", (settings, problem) => {
  const { stdout, stderr, status } = project({ file: "" }).node([WEFT, "doctor"], { PATH: "", ...settings });
  expect(stdout).toMatch(/^CPU [^]*^Cache [^]*^reference /m);
  expect(stderr).toMatch(problem);
  expect(status).toBe(1);
});
