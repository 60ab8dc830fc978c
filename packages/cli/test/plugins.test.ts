// Plugins as a user meets them: through `weft run` and `weft backends`, in a project of their own.
import { cpSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { project, WEFT } from "./project.ts";

const CHECKOUT = fileURLToPath(new URL("../../..", import.meta.url));

const plugin = (name: string, { options = "", start = "", lacks = "" } = {}) => `
  import { interpret } from "@weft/backend-kit";
  import { backend, DTYPES } from "@weft/core";
  backend({ name: "${name}", ${options} })(class {
    capabilities = { dtypes: DTYPES, synchronous: true, lacks: [${lacks}] };
    runs = [];
    start() { ${start} }
    upload(array) { return array; }
    read(buffer) { return buffer; }
    compile(graph) { return { run: (inputs) => (this.runs.push(graph.name), interpret(graph, inputs)) }; }
    dispose() {}
  });`;

const APP = `
  import { currentBackend, jit, tensor } from "@weft/sdk";
  const f = jit((x) => (x > 0 ? x * 2 * (tensor(1) + 1) : x));
  console.log(f(tensor(3)).item(), f(tensor(-3)).item(), currentBackend().name);`;

/** A project where the checkout's packages are installed, one folder up from its own. */
function installed(files: Record<string, string>) {
  const made = project(
    Object.fromEntries(Object.entries(files).map(([name, text]) => [`app/${name}`, text])),
  );
  symlinkSync(join(CHECKOUT, "node_modules"), join(made.root, "node_modules"));
  const root = join(made.root, "app");
  // No compiler, so that nothing here waits for one.
  const weft = (args: string[], backend = "") =>
    made.node(["--import", `data:text/javascript,process.chdir("app")`, WEFT, ...args], {
      WEFT_BACKEND: backend,
      WEFT_CC: "no-such-compiler",
    });
  return { root, weft };
}

const manifest = (weft?: unknown) => JSON.stringify({ type: "module", weft });

test("a program gets a plugin from --plugin or from package.json, without a line of its own", () => {
  const { weft } = installed({
    "package.json": manifest({ plugins: ["listed"] }),
    "node_modules/listed/package.json": JSON.stringify({ type: "module", exports: { import: "./main.js" } }),
    "node_modules/listed/main.js": plugin("listed", { options: "priority: 500" }),
    "slow.ts": plugin("slow", { start: "return new Promise<void>((done) => setTimeout(done, 20));" }),
    "src/app.ts": APP,
  });
  expect(weft(["run", "src/app.ts"])).toMatchObject({ stdout: "12 -3 listed\n", stderr: "" });
  expect(weft(["run", "--plugin", "./slow.ts", "src/app.ts"], "slow")).toMatchObject({
    stdout: "12 -3 slow\n",
  });
});

test("`weft backends` lists each, with whether it starts and why not", () => {
  const { root, weft } = installed({
    "package.json": manifest({ plugins: ["./good.js", "./deviceless.js", "./future.js", "stranded"] }),
    "good.js": plugin("good", { options: "priority: 500", lacks: '"loop"' }),
    "deviceless.js": plugin("deviceless", { start: 'throw new Error("no device in slot 0");' }),
    "future.js": plugin("future", { options: "contract: 99" }),
    "broken.js": 'throw new Error("bad install");',
    "node_modules/stranded/package.json": manifest(),
    "node_modules/stranded/index.js": plugin("stranded"),
    "app.ts": APP,
  });
  const copy = join(root, "node_modules/stranded/node_modules/@weft/core");
  for (const part of ["package.json", "dist"]) {
    cpSync(join(CHECKOUT, "packages/core", part), join(copy, part), { recursive: true });
  }

  const { stdout, stderr, status } = weft(["backends", "--plugin", "./broken.js", "--plugin", "absent"]);
  expect(stdout).toMatch(/^good +500 +yes +the default; lacks loop$/m);
  expect(stdout).toMatch(/^reference +-100 +yes$/m);
  expect(stdout).toMatch(/^native +100 +no$[^]*^native: .*no-such-compiler/m);
  expect(stdout).toMatch(/^deviceless +0 +no$[^]*^deviceless: no device in slot 0$/m);
  expect(stdout).toContain("future: It was built for version 99 of the backend contract");
  expect(stdout).toContain(`stranded: It registered with a second copy of @weft/core, in ${copy}, while`);
  expect(stderr).toContain('The plugin "./broken.js", from --plugin, failed as it loaded: bad install');
  expect(stderr).toContain('The plugin "absent", from --plugin, was not found');
  expect(status).toBe(1);

  expect(weft(["run", "app.ts"], "stranded").stderr).toMatch(/stranded backend cannot start: .*second copy/);
});

test.each([[["./a.js"]], [{ plugins: "./a.js" }], [{ plugins: ["./missing.js"] }]])(
  "the field %j stops the program, with no stack",
  (field) => {
    const { weft } = installed({ "package.json": manifest(field), "app.js": 'console.log("ran");' });
    const { stdout, stderr, status } = weft(["run", "app.js"]);
    expect([stdout, status]).toEqual(["", 1]);
    expect(stderr).toMatch(/^weft: The (?:"weft" field of|plugin .* from) .*package\.json/);
    expect(stderr).not.toMatch(/^ +at /m);
  },
);

test("a plugin's folder is read as Node reads it", () => {
  const { weft } = installed({
    "package.json": manifest({ plugins: ["./dot", "./bare"] }),
    "dot/package.json": JSON.stringify({ type: "module", main: "." }),
    "dot/index.js": 'console.log("dot");',
    "bare/package.json": JSON.stringify({ type: "module", main: "lib/main" }),
    "bare/lib/main.js": 'console.log("bare");',
    "app.js": "",
  });
  expect(weft(["run", "app.js"])).toMatchObject({ stdout: "dot\nbare\n", stderr: "", status: 0 });
});
