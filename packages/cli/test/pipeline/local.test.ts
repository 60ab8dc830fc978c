import { listRuns, readRun, runPipeline } from "@weft/pipelines-runner";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { afterEach, beforeEach, expect, test } from "vitest";
import { isRunning, Project, until } from "./project.ts";

let project: Project;
beforeEach(() => void (project = new Project()));
afterEach(() => project.remove());

const filesIn = (folder: string) =>
  (existsSync(project.path(folder))
    ? readdirSync(project.path(folder), { recursive: true, encoding: "utf8" })
    : []
  )
    .map((name) => `${folder}/${name}`)
    .filter((name) => statSync(project.path(name)).isFile());

test("SIGKILL loses no finished task, keeps no half-written artifact, and leaves no process", async () => {
  const store = project.path("store");
  const started = project.start(["run", "troubles.ts#stuck"]);
  await until(() => project.read("pids"));
  expect(listRuns({ store })).toMatchObject([{ status: "running" }]);
  await expect(runPipeline(project.path("troubles.ts#stuck"), { store, resume: true })).rejects.toThrow(
    "is still going",
  );
  started.process.kill("SIGKILL");
  await started.ended;
  await until(() => !project.read("pids").split(" ").map(Number).some(isRunning));
  expect(listRuns({ store })).toMatchObject([{ status: "crashed" }]);
  expect(filesIn("store/artifacts")).toEqual([]);
  expect(filesIn("store/cache").length).toBe(1);

  // A crash may also cut the journal's last line short.
  const [journal] = filesIn("store/runs").filter((name) => name.endsWith(".jsonl"));
  project.write(
    journal,
    `${project.read(journal)}{"kind":"task","name":"slow","path":"try/slow","status":"succ`,
  );
  project.write("go", "");
  const { outputs, tasks } = await project.run(["--resume"]);
  expect(tasks.map(({ name, cached }) => [name, cached])).toEqual([
    ["once", true],
    ["step", true],
    ["slow", false],
    ["tidy", false],
  ]);
  expect(project.read("once")).toBe("x");
  expect(readFileSync((outputs.file as { uri: string }).uri, "utf8")).toBe("half and whole");
  expect(filesIn("store").filter((name) => project.read(name) === "half")).toEqual([]);
});

test("an unruly task fails alone, and leaves nothing for the next", async () => {
  const { status, outputs, tasks, stderr } = await project.run(["unruly.ts", "--parallelism", "1"]);
  expect(status, stderr).toBe("succeeded");
  expect(outputs).toEqual({ "leaves-a-timer": null, meddles: null, finds: ["nothing", true] });
  expect(Object.fromEntries(tasks.flatMap(({ name, error }) => (error ? [[name, error]] : [])))).toEqual({
    exits: "It called process.exit before it returned.",
    stalls: "It awaits a promise that nothing can settle.",
    rejects: "Error: unheard",
    nan: expect.stringContaining("has NaN at .loss"),
    missing: 'There is no program "no-such-program" on this machine.',
    silent: 'The output "value" was not written.',
    sleeps: "It ran past its timeout of 0.1 s.",
  });
  expect((await project.weft(["logs", "last", "meddles"])).stdout).toBe("raw\0from a child\n");
  expect(stderr).toContain("run directly on the host");
});

test("a secret reaches only the tasks that name it, and nothing that is stored", async () => {
  const TOKEN = 'hunter2-"correct"-horse';
  const result = await project.run(
    ["unruly.ts#secretive", "--parallelism", "1", "--html", "store/report.html"],
    { TOKEN },
  );
  expect(result.outputs, result.stderr).toEqual({ length: TOKEN.length, seen: [null, 0] });
  expect(result.tasks.flatMap(({ error }) => error?.split("\n")[0] ?? [])).toEqual([
    "Error: bad ***",
    'The output "value" holds the value of the secret TOKEN, which is never stored.',
    'The output "file" holds the value of the secret TOKEN, which is never stored.',
    "The secret NO_SUCH_SECRET is not set.",
  ]);
  expect((await project.weft(["logs", "last", "user"])).stdout).toBe("token ***\n");
  expect(
    [JSON.stringify(result), ...filesIn("store").map((name) => project.read(name))].join(),
  ).not.toContain("hunter2");
});

test("tasks run side by side, and runs, logs and the report show them", async () => {
  const first = await project.run(["unruly.ts#pair", "--html", "first.html"]);
  expect(first.outputs).toEqual({ score: 0.75 });
  expect(first.skipped).toMatchObject([{ reason: "condition" }]);
  const page = project.read("first.html");
  for (const text of ["<svg", "score 0.75", "loss 0.125", "skipped", "3 succeeded", "alert(1)"])
    expect(page).toContain(text);
  expect(page).not.toContain("<script>alert");
  const { tasks } = readRun(first.id, { store: project.path("store") });
  expect(tasks.find(({ name }) => name === "fresh")).toMatchObject({ after: ["meet"], inputs: { n: 0.75 } });

  const second = await project.run(["unruly.ts#pair"]);
  expect(second.tasks.map(({ cached }) => cached)).toEqual([true, true, false]);
  expect((await project.weft(["runs"])).stdout).toMatch(
    new RegExp(`^RUN .*\n${second.id} +pair +succeeded .*\n${first.id} `),
  );
  expect((await project.weft(["logs", first.id.slice(-6)])).stdout).toMatch(
    /^==> meet <==\n<script>.*\n==> meet-2 <==\n/,
  );
});

test.each([
  [["run", "none.ts"], "There is no file"],
  [["run", "troubles.ts"], "Name one of endless, failing, stuck, wide"],
  [["run", "unruly.ts#pair", "--arg", "n=many"], 'The argument "n" must be of type number'],
  [["run", "unruly.ts#pair", "--queue", "q"], "Add --engine temporal"],
  [["run", "starts.ts"], "starts a run as it is imported"],
  [["logs"], "There is no run in"],
])("%j is refused", async (args, message) => {
  project.write(
    "starts.ts",
    'import { runPipeline } from "@weft/pipelines-runner"; await runPipeline(import.meta.url);',
  );
  const { status, stderr } = await project.weft(args);
  expect({ status, stderr }).toEqual({ status: 1, stderr: expect.stringContaining(message) });
  expect(stderr).not.toMatch(/\n {4}at /);
  expect(filesIn("store/runs")).toEqual([]);
});
