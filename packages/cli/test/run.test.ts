import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, WEFT } from "./project.ts";

test("the program gets its arguments and standard input, and sets the exit code", () => {
  const { node, root } = project({
    "app.ts": `
      import { readFileSync } from "node:fs";
      console.log(JSON.stringify([readFileSync(0, "utf8"), ...process.argv.slice(1)]));
      process.exitCode = 7;`,
  });
  const args = ["--help", "-V", "two words", "--", "$HOME", ""];
  const { stdout, status } = node([WEFT, "run", "app.ts", ...args], {}, "input");
  expect(JSON.parse(stdout)).toEqual(["input", join(root, "app.ts"), ...args]);
  expect(status).toBe(7);
});

test("an uncaught error ends with 1, its message and the user's lines, and no other frame", () => {
  const { weft, node, root } = project({
    "app.ts": `interface Unused { a: 1 }\nimport { check } from "./check.js";\n\ncheck(3);`,
    "check.js": `"use graph";\nexport function check(n) {\n  if (n > 2)\n    throw new RangeError("big");\n}`,
  });
  expect(weft("run", "app.ts")).toMatchObject({
    stderr: `RangeError: big\n  at ${join(root, "check.js")}:4:11\n  called from ${join(root, "app.ts")}:4:1\n`,
    status: 1,
  });
  const whole = node([WEFT, "run", "app.ts"], { WEFT_STACK: "1" });
  expect(whole.stderr).toMatch(/RangeError: big\n.*check\.js:4:11\)?\n.*app\.ts:4:1[^]*node:internal/);
  expect(whole.status).toBe(1);
});

test.each([
  [
    `setTimeout(() => { throw new Error("a", { cause: new TypeError("b") }); });`,
    /^Error: a\n.*:1:26\nCaused by TypeError: b\n.*:1:50\n$/,
  ],
  [`void (async () => { await 0; null.x; })();`, /^TypeError: .*\n {2}at .*app\.mjs:1:\d+\n$/],
  [
    `\nimport { nothing } from "node:fs"; nothing();`,
    /^SyntaxError: .*'nothing'\n {2}at .*app\.mjs:2\nCheck the name.*\n$/,
  ],
  [`throw { code: 3 };`, /^Uncaught \{ code: 3 \}\n$/],
])("so does %s", (source, report) => {
  expect(project({ "app.mjs": source }).weft("run", "app.mjs")).toMatchObject({
    stderr: expect.stringMatching(report),
    status: 1,
  });
});

test.each([
  ["app.ts", `import "@weft/absent";`, /'@weft\/absent' imported from .*app\.ts\n.*installing\.md/],
  ["app.cjs", `require("@weft/absent");`, /'@weft\/absent'\nRequire stack:\n.*app\.cjs\n[^]*installing\.md/],
  ["app.ts", `import "absent";`, /'absent' imported from .*app\.ts\n.*`npm install`/],
  ["app.ts", `import "./absent";`, /absent' imported from .*app\.ts\nCheck the path/],
  ["app.ts", `import core from "@weft/core"; core();`, /'default'\n.*app\.ts:1\n.*in braces/],
  [
    "app.ts",
    `import { readingFile } from "@weft/core/internal"; await readingFile("absent", () => 0);`,
    /^FileError: Cannot read absent.*\n.*app\.ts:1:\d+\nCheck the path.*\n$/,
  ],
])("what %s cannot find is reported with that file and a fix: %s", (file, source, report) => {
  expect(project({ [file]: source }).weft("run", file)).toMatchObject({
    stderr: expect.stringMatching(report),
    status: 1,
  });
});

test("a program's own handler of uncaught errors has the last word", () => {
  const { weft } = project({
    "app.mjs": `process.on("uncaughtException", (it) => console.log(it)); throw 3;`,
  });
  expect(weft("run", "app.mjs")).toMatchObject({ stdout: "3\n", stderr: "", status: 0 });
});

test("a variable that a staged body cannot find is blamed on the line that uses it", () => {
  const { weft } = project({
    "app.ts": `import { convert } from "@weft/autograph";
      function read(x) {
        if (x > 1) return missing;
        return x + missing;
      }
      function write(x) {
        x++;
        nowhere = x;
      }
      for (const fn of [read, write]) try { convert(fn)(1) } catch (error) { console.log(error.stack) }`,
  });
  expect(weft("run", "app.ts").stdout).toMatch(
    /missing is not.*\n.*app\.ts:4:[^]*nowhere is not.*\n.*app\.ts:8:/,
  );
});

test.skipIf(process.platform === "win32")("signals reach the program, or else end it", async () => {
  const { root, env } = project({
    "app.mjs": `process.on("SIGINT", () => process.exit(42)); setInterval(() => {}, 1000); console.log("up");`,
  });
  const endOf = async (signal: NodeJS.Signals) => {
    const child = spawn(process.execPath, [WEFT, "run", "app.mjs"], { cwd: root, env });
    await once(child.stdout, "data");
    child.kill(signal);
    return once(child, "exit");
  };
  expect(await endOf("SIGINT")).toEqual([42, null]);
  expect(await endOf("SIGTERM")).toEqual([null, "SIGTERM"]);
});

test("a CommonJS program is the main module, and can fork TypeScript", () => {
  const { weft } = project({
    "app.cjs": `if (require.main === module) require("child_process").fork("child.ts");`,
    "child.ts": `const word: string = "forked"; console.log(word);`,
  });
  expect(weft("run", "app.cjs")).toMatchObject({ stdout: "forked\n", stderr: "", status: 0 });
});

test.each([
  [["run", "missing.ts"], /There is no file .*missing\.ts/],
  [["run", "."], /is a folder/],
  [["run", "notes.txt"], /not TypeScript or JavaScript/],
  [["run"], /missing required argument 'file'/],
  [["run", "--fast", "notes.txt"], /unknown option '--fast'/],
  [["run", "notes.txt/app.ts"], /^weft: .*notes\.txt/],
  [["init", "notes.txt"], /is a file/],
  [["inspect", "."], /^weft: Cannot read/],
  [["train.ts"], /unknown command 'train.ts'\n.*`weft run FILE`/],
  [["rnu"], /Did you mean run/],
])("weft %j is refused in a line", (args, message) => {
  const { stderr, status } = project({ "notes.txt": "" }).weft(...args);
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/\n\s+at /);
  expect(status).toBe(1);
});
