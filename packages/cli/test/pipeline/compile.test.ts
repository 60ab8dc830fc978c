import { spawnSync } from "node:child_process";
import { rmSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { Project } from "./project.ts";

const project = new Project();
afterAll(() => project.remove());

project.write(
  "noisy.ts",
  `import { component, pipeline } from "@weft/pipelines-dsl";
  import * as z from "zod";
  console.log("loading");
  setInterval(() => {}, 1000);
  export const half = component({ name: "half", inputs: { x: z.number() }, outputs: { y: z.number() }, run: ({ x }) => ({ y: x / 2 }) });
  export const shrink = pipeline({ name: "shrink", inputs: { x: z.number() } }, ({ x }) => {
    while (x > 1) x = half({ x }).outputs.y;
    return { x };
  });`,
);

test("compile prints nothing but YAML, and refuses at the line", async () => {
  const compile = (file: string, target: string) =>
    project.weft(["compile", file, "--target", target, "--image", "mine:1"]);
  const [argo, kfp, one] = await Promise.all([
    compile("noisy.ts", "argo"),
    compile("noisy.ts", "kfp"),
    compile("noisy.ts#half", "kfp"),
  ]);
  expect(argo).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^apiVersion: /),
    stderr: "loading\n",
  });
  expect(kfp).toMatchObject({
    status: 1,
    stdout: "",
    stderr: expect.stringMatching(/cannot express a `while` loop.*\n {2}at .*noisy\.ts:7:/),
  });
  expect(one.stdout).toMatch(/^pipelineInfo:\n {2}name: half/);
});

test("a bundle runs with nothing installed, and never replaces a project's files", async () => {
  expect(await project.weft(["bundle", "noisy.ts", "--out", "."])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("is not a bundle"),
  });
  const elsewhere = new Project();
  try {
    rmSync(elsewhere.path("node_modules"));
    expect(await project.weft(["bundle", "noisy.ts", "--out", elsewhere.path("image")])).toMatchObject({
      status: 0,
    });
    expect(elsewhere.read("image/Dockerfile")).toMatch(/^FROM node:\d+-slim$/m);
    const plan = {
      version: 1,
      kind: "compute",
      values: { x: { kind: "input", name: "x" } },
      function: { id: "half", artifacts: [] },
      outputs: { y: "value" },
    };
    const given = {
      inputs: { parameterValues: { x: 5 } },
      outputs: { outputFile: elsewhere.path("out.json") },
    };
    const { status, stderr } = spawnSync(
      elsewhere.path("image/weft-task"),
      [JSON.stringify(plan), "kfp", JSON.stringify(given)],
      { encoding: "utf8" },
    );
    expect({ status, stderr }).toEqual({ status: 0, stderr: "" });
    expect(JSON.parse(elsewhere.read("out.json")).parameterValues).toEqual({ y: 2.5 });
  } finally {
    await elsewhere.remove();
  }
});
