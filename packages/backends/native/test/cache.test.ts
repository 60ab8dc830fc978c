// The compiler's side: when it runs, what is kept of its work, and what happens when either fails.
import {
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { BackendError } from "@weft/core";
import { coreQuota } from "@weft/kernel/internal/host";
import { afterEach, expect, test, type TestContext, vi } from "vitest";
import { NativeExecutable } from "../src/runtime/executable.ts";
import { adding, call, Notes, start, temporaryFolder } from "./programs.ts";

afterEach(() => void vi.unstubAllEnvs());

/** An empty cache, and a compiler that counts its runs and fails while there is a file named `broken`. */
function setUp(context: TestContext) {
  const root = temporaryFolder();
  const wrapper = join(root, "cc");
  const script = [
    '#!/bin/sh\nhere=$(dirname "$0")\nprintf . >> "$here/runs"',
    'if [ -e "$here/broken" ]; then echo "out of ink" >&2; exit 3; fi',
    `exec '${start(context).compiler.command[0]}' "$@"\n`,
  ];
  writeFileSync(wrapper, script.join("\n"), { mode: 0o755 });
  writeFileSync(join(root, "runs"), "");
  vi.stubEnv("WEFT_CC", wrapper);
  vi.stubEnv("WEFT_CACHE_DIR", join(root, "cache"));
  return {
    root,
    wrapper,
    folder: join(root, "cache", "native"),
    runs: () => statSync(join(root, "runs")).size,
  };
}

test("a warm start runs no compiler, until the compiler changes", (context) => {
  const { wrapper, folder, runs } = setUp(context);
  expect(call(start(context), adding(1), 1)).toEqual([2]);
  const cold = runs();
  expect(call(start(context), adding(1), 2)).toEqual([3]);
  expect(runs()).toBe(cold);
  expect(readdirSync(folder).map((name) => statSync(join(folder, name)).mode & 0o777)).toEqual(
    Array(6).fill(0o600),
  );
  expect(statSync(folder).mode & 0o777).toBe(0o700);

  writeFileSync(wrapper, "# a new version\n", { flag: "a" });
  call(start(context), adding(1), 2);
  expect(runs()).toBe(2 * cold);
});

test("a damaged entry is never loaded, and is replaced", (context) => {
  const { folder, runs } = setUp(context);
  const runtime = start(context);
  const entryOf = (amount: number) => {
    const before = readdirSync(folder);
    new NativeExecutable(runtime, adding(amount)).dispose();
    return join(
      folder,
      readdirSync(folder)
        .find((name) => !before.includes(name))
        ?.slice(0, -4) ?? "",
    );
  };
  const [entry, other] = [entryOf(1), entryOf(2)];
  const damages = [
    () => truncateSync(`${entry}.bin`, 5000),
    () => writeFileSync(`${entry}.bin`, readFileSync(`${entry}.bin`).fill(0xcc, 4096, 8192)),
    () => rmSync(`${entry}.sum`),
    () => [".bin", ".sum"].forEach((kind) => copyFileSync(other + kind, entry + kind)),
    () => (rmSync(`${entry}.bin`), mkdirSync(`${entry}.bin`)),
    () => rmSync(folder, { recursive: true }),
  ];
  for (const damage of damages) {
    damage();
    const before = runs();
    for (let again = 0; again < 2; again++) {
      const executable = new NativeExecutable(runtime, adding(1));
      expect(call(runtime, executable, 1)).toEqual([2]);
      executable.dispose();
    }
    expect(runs()).toBe(before + 1);
  }
});

test("a failing compiler is quoted, and leaves nothing behind", async (context) => {
  const { root, folder } = setUp(context);
  const runtime = start(context);
  const before = readdirSync(folder);
  writeFileSync(join(root, "broken"), "");
  const message = /could not build test \(exit status 3\):\nout of ink.*WEFT_CC/s;
  expect(() => call(runtime, adding(1), 1)).toThrow(message);
  await expect(new NativeExecutable(runtime, adding(1), { background: true }).ready).rejects.toThrow(message);
  expect(readdirSync(folder)).toEqual(before);
  rmSync(join(root, "broken"));
  expect(call(runtime, adding(1), 1)).toEqual([2]);
});

test("a cache that cannot be written costs one warning", (context) => {
  const root = temporaryFolder();
  // Permissions would not stop the superuser, but a file in the way does.
  writeFileSync(join(root, "file"), "");
  vi.stubEnv("WEFT_CACHE_DIR", join(root, "file"));
  const logger = new Notes();
  const runtime = start(context, logger);
  expect([call(runtime, adding(1), 1), call(runtime, adding(2), 1)]).toEqual([[2], [3]]);
  expect(logger.texts).toEqual([expect.stringMatching(/cannot be cached.*WEFT_CACHE_DIR/s)]);
});

test.for([
  ["WEFT_CC", "no-such-cc", /WEFT_CC names the C compiler "no-such-cc"/],
  ["WEFT_CC", "false", /does not work/],
  ["WEFT_CC", "true", /is not a 64-bit gcc/],
  ["WEFT_MARCH", "abacus", /does not take WEFT_MARCH/],
  ["WEFT_THREADS", "0", /WEFT_THREADS is "0"/],
  ["WEFT_CACHE_MB", "lots", /WEFT_CACHE_MB is "lots"/],
] as const)("%s=%s is refused", ([name, value, message], context) => {
  start(context);
  vi.stubEnv(name, value);
  expect(() => start(context)).toThrow(message);
});

test.runIf(process.arch === "x64")("an architecture that this processor lacks is refused", (context) => {
  start(context);
  // Only Bulldozer and its successors before Zen have XOP.
  vi.stubEnv("WEFT_MARCH", "bdver1");
  expect(() => start(context)).toThrow(BackendError);
  expect(() => start(context)).toThrow(/lacks .*XOP/);
});

test.for([
  [
    {
      "proc/self/cgroup": "0::/a/b",
      "sys/fs/cgroup/a/b/cpu.max": "max 100000",
      "sys/fs/cgroup/a/cpu.max": "250000 100000",
    },
    2.5,
  ],
  [
    {
      "proc/self/cgroup": "1:cpu,cpuacct:/docker/1",
      "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "50000",
      "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000",
    },
    0.5,
  ],
  [
    {
      "proc/self/cgroup": "1:cpu:/",
      "sys/fs/cgroup/cpu/cpu.cfs_quota_us": "-1",
      "sys/fs/cgroup/cpu/cpu.cfs_period_us": "100000",
    },
    Infinity,
  ],
  [{}, Infinity],
] as const)("a control group's quota is read (%#)", ([files, cores]) => {
  const root = temporaryFolder();
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(join(root, path, ".."), { recursive: true });
    writeFileSync(join(root, path), `${text}\n`);
  }
  expect(coreQuota(root)).toBe(cores);
});
