import { afterAll, expect, test } from "vitest";
import { Project } from "./project.ts";

const project = new Project();
afterAll(() => project.remove());

const componentFile = (name: string, imports: string, value: string) => `
  import { component } from "@weft/pipelines-dsl";
  import * as z from "zod";
  ${imports}
  export const ${name} = component({ name: "${name.toLowerCase()}", outputs: { value: z.unknown() }, run: async () => ({ value: ${value} }) });`;

const original = project.read("keys.ts");

function writeVersion(version: number, padding: string) {
  project.write(
    "keys.ts",
    padding + original.replaceAll("<1>", `<${version}>`).replace("12:31", `12:3${version}`),
  );
  project.write("setting.txt", `<${version}>`);
  project.write("script.sh", `echo ${version} > "$1"`);
}

test("a task runs again when anything that it reaches has changed, and only then", async () => {
  project.write("keys/imported.ts", componentFile("imported", 'import { near } from "./near.ts";', "near()"));
  project.write("keys/near.ts", 'import { far } from "./far.ts"; export const near = () => far;');
  project.write("keys/lazy.ts", componentFile("lazy", "", '(await import("./late.ts")).late'));
  project.write("keys/side-effect.ts", componentFile("sideEffect", 'import "./patch.ts";', "Math.patched"));
  const writeImports = (version: number) => {
    project.write("keys/far.ts", `export const far = ${version};`);
    project.write("keys/late.ts", `export const late = ${version};`);
    project.write("keys/patch.ts", `Math.patched = ${version}; export {};`);
  };
  const run = async (flavour: string) => {
    const result = await project.run(["keys.ts", "--arg", "file=setting.txt", "--parallelism", "1"], {
      FLAVOUR: flavour,
      OTHER: String(Math.random()),
    });
    expect(result.status, result.stderr).toBe("succeeded");
    const named = (cached: boolean) =>
      result.tasks
        .filter((task) => task.cached === cached)
        .map(({ name }) => name)
        .sort();
    return { ...result, hits: named(true), misses: named(false) };
  };

  writeVersion(1, "");
  writeImports(1);
  const first = await run("sweet");
  expect(first.stderr.match(/weft: .* not cached.*/g)).toEqual([
    "weft: unhashable is not cached, because `memo` holds a WeakMap, whose state cannot be read.",
  ]);

  // Every line moves too.
  writeVersion(2, "// A new line.\n\n");
  const second = await run("sour");
  expect(second.hits).toEqual([
    "imported",
    "lazy",
    "same-library",
    "same-property",
    "same-shadowing",
    "sideeffect",
  ]);
  for (const name of second.misses.filter((name) => name !== "unhashable")) {
    expect(second.outputs[name], name).not.toEqual(first.outputs[name]);
  }

  expect((await run("sour")).misses).toEqual(["unhashable"]);

  writeImports(2);
  expect((await run("sour")).outputs).toMatchObject({ imported: 2, lazy: 2, sideeffect: 2 });
});
