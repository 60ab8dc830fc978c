// What reaches a task from around its module: variables, plugins, secrets and files that change.
import { existsSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { Project } from "./project.ts";

const project = new Project();
afterAll(() => project.remove());

project.write("late.ts", "export const late = process.env.LATE;");
project.write("show.sh", 'printenv SCRIPTED > "$1"');
project.write("plugin.ts", "Object.assign(Math, { plugged: 1 }); export {};");
project.write("data.txt", "before");
project.write(
  "main.ts",
  `import { component, Dataset, pipeline } from "@weft/pipelines-dsl";
  import { execSync } from "node:child_process";
  import { writeFileSync } from "node:fs";
  import * as z from "zod";
  const outputs = { value: z.unknown() };
  const inputs = { key: z.string() };
  const giving = (name, compute) => component({ name, inputs, outputs, run: async ({ key }) => ({ value: await compute(key) }) });
  const Settings = z.object({ PARSED: z.string() });
  const all = [
    giving("letter", () => process.env.N),
    giving("prefix", () => process.env["APP_" + "rate".toUpperCase()]),
    giving("given", (key) => process.env[key]),
    giving("shell", () => execSync("echo $SHELLED").toString()),
    giving("lazy", async () => (await import("./late.ts")).late),
    giving("parsed", () => Settings.parse(process.env).PARSED),
    component({ name: "script", inputs, outputs, image: "alpine", command: ["sh", "show.sh", { output: "value" }] }),
  ];
  const plugged = giving("plugged", () => Math.plugged);
  const spoil = component({
    name: "spoil",
    inputs: { file: Dataset, text: z.string() },
    secrets: ["TOKEN"],
    run: (_, { inputs }) => writeFileSync(inputs.file.path, "after"),
  });
  export default pipeline({ name: "main" }, () =>
    Object.fromEntries([...all, plugged].map((each) => [each.name, each({ key: each.name.toUpperCase() }).outputs.value])));
  export const other = pipeline({ name: "other", inputs: { file: Dataset, text: z.string() } }, (given) => void spoil(given));`,
);

test("a variable counts however the code names it, and so does a plugin", async () => {
  const run = async (value: string) => {
    const names = ["N", "APP_RATE", "GIVEN", "SHELLED", "LATE", "PARSED", "SCRIPTED"];
    const env = Object.fromEntries(names.map((name) => [name, value]));
    const result = await project.run(["main.ts", "--plugin", "./plugin.ts", "--parallelism", "1"], env);
    expect(result.status, result.stderr).toBe("succeeded");
    return { ...result, hits: result.tasks.filter(({ cached }) => cached).map(({ name }) => name) };
  };
  expect((await run("1")).outputs.plugged).toBe(1);
  expect((await run("2")).hits).toEqual(["plugged"]);
  project.write("plugin.ts", "Object.assign(Math, { plugged: 2 }); export {};");
  expect(await run("2")).toMatchObject({ outputs: { plugged: 2 }, hits: ["script"] });
});

test("a secret is no argument, and a result is not cached if its input changed meanwhile", async () => {
  const args = (text: string) => [
    "main.ts#other",
    "--store",
    "other",
    "--arg",
    "file=data.txt",
    "--arg",
    `text=${text}`,
  ];
  const env = { TOKEN: "open-sesame" };
  const refused = await project.weft(["run", ...args("open-sesame")], env);
  expect(refused.stderr).toContain('The argument "text" holds the value of the secret TOKEN');
  expect(existsSync(project.path("other"))).toBe(false);

  expect((await project.run(args("plain"), env)).stderr).toContain("changed while it ran");
  expect(existsSync(project.path("other", "cache"))).toBe(false);
});
