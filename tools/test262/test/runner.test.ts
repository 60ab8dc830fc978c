// The runner, on a small suite in test262's form.
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";

const header = (text: string) => `/*---\n${text}\n---*/\n`;
const FILES = {
  "harness/assert.js": "function assert(holds) { if (holds !== true) throw new Error('wrong'); }",
  "harness/sta.js": "",
  "harness/doneprintHandle.js":
    "function $DONE(error) { print('Test262:AsyncTest' + (error ? 'Failure' : 'Complete')); }",
  "test/language/expressions/result.js": "assert(((a) => a - 1)(JSON.parse('3')) === 2);",
  "test/language/expressions/result-at-top.js": "assert(JSON.parse('3') - 1 === 2);",
  "test/language/expressions/result-of-element.js": "assert(((a) => a[0] - 1)(JSON.parse('[3]')) === 2);",
  "test/language/expressions/global.js": "var a = 1; assert(this.a === 1);",
  "test/language/expressions/broken.js": "assert(false);",
  "test/language/expressions/text.js": "assert(String(() => 1) === '() => 1');",
  "test/language/expressions/class-name.js":
    "var a; [a = class { static name() {} }] = []; assert(a.name !== 'a');",
  "test/language/expressions/no-iterator.js": "delete Array.prototype[Symbol.iterator]; assert(true);",
  "test/language/expressions/super.js": `let keys = 0;
    try { new (class extends Object { constructor() { super[keys++] += 1; } })(); } catch {}
    assert(keys === 0);`,
  "test/language/statements/sloppy.js": `${header("flags: [noStrict]")}with ({}) {}`,
  "test/language/statements/early.js": `${header("negative:\n  phase: parse\n  type: SyntaxError")}let a; let a;`,
  "test/language/statements/async.js": `${header("flags: [async]")}(async () => { await 0; $DONE(); })();`,
  "test/language/statements/never.js": `${header("flags: [async]")}Promise.resolve();`,
  "test/language/statements/module.js": `${header("flags: [module]")}import a from "./a_FIXTURE.js"; assert(a + 1 === 2);`,
  "test/language/statements/a_FIXTURE.js": "export default 1;",
};

const checkout = mkdtempSync(join(tmpdir(), "weft-test262-"));
afterAll(() => rmSync(checkout, { recursive: true }));
for (const [name, text] of Object.entries(FILES)) {
  mkdirSync(dirname(join(checkout, name)), { recursive: true });
  writeFileSync(join(checkout, name), text);
}

function run(...args: string[]) {
  const command = ["--experimental-vm-modules", "../../../packages/cli/bin/weft.js", "run", "../src/main.ts"];
  return spawnSync(
    process.execPath,
    [...command, checkout, "--record", join(checkout, "record.json"), ...args],
    {
      cwd: import.meta.dirname,
      encoding: "utf8",
    },
  );
}

test("it reports just the tests that pass as written and fail converted", () => {
  const { stdout, status } = run();
  expect(stdout).toContain("13 strict-mode tests. As written, 2 fail; 8 pass also in a function");
  expect(stdout.match(/[\w-]+\.js/g)).toEqual(["text.js", "text.js"]);
  expect(stdout).toMatch(/staged bodies: 1 of 11 fail.*\nhost bodies: 1 of 11 fail/);
  expect(status).toBe(1);
});

test("a planted bug shows that each kind of body runs, and each form of guard", () => {
  const { stdout, status } = run("--plant", "--match", "result");
  expect(stdout.match(/planted bug: 3 of 3 fail/g)).toHaveLength(2);
  expect(status).toBe(0);
});
