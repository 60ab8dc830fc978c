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

test("an uncaught error ends with 1 and a stack on the user's lines", () => {
  const { weft } = project({
    "app.ts": `interface Unused { a: 1 }\nimport { check } from "./check.js";\n\ncheck(3);`,
    "check.js": `"use graph";\nexport function check(n) {\n  if (n > 2)\n    throw new RangeError("big");\n}`,
  });
  const { stderr, status } = weft("run", "app.ts");
  expect(stderr).toMatch(/RangeError: big\n.*check\.js:4:11\)?\n.*app\.ts:4:1/);
  expect(status).toBe(1);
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
  [["rnu"], /Did you mean run/],
])("weft %j is refused in a line", (args, message) => {
  const { stderr, status } = project({ "notes.txt": "" }).weft(...args);
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/\n\s+at /);
  expect(status).toBe(1);
});
