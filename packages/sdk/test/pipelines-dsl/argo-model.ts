// A model of Argo's controller, for the fields that Weft writes, after Argo's documentation. It is strict where
// Argo is: a tag that resolves to nothing is an error, and substituted text is searched for tags again.
import type { PipelineDefinition } from "@weft/core/pipeline";
import { runTask } from "@weft/pipelines-dsl/internal/container";
import yaml from "js-yaml";
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { runInNewContext } from "node:vm";
import { scratch } from "./engines.ts";

type Texts = Record<string, string>;
type Parameter = {
  name: string;
  value?: string;
  globalName?: string;
  valueFrom: { path?: string; parameter?: string; expression?: string };
};
type Container = { command?: string[]; args?: string[] };
type Task = {
  name: string;
  template: string;
  arguments?: { parameters: Parameter[] };
  depends?: string;
  when?: string;
  withParam?: string;
  continueOn?: object;
};
type Template = {
  name: string;
  inputs?: { parameters?: Parameter[]; artifacts?: { path: string; raw: { data: string } }[] };
  outputs?: { parameters: Parameter[] };
  dag?: { tasks: Task[]; target?: string };
  container?: Container;
  podSpecPatch?: string;
  retryStrategy?: { limit: string };
};
type Node = { status: string; outputs: { parameters: Texts } };
type Scope = Record<string, unknown>;

const ended = (status: string, parameters: Texts = {}): Node => ({ status, outputs: { parameters } });

function substitute(text: string, scope: Scope): string {
  const filled = text.replace(/\{\{(=?)(.*?)\}\}/g, (tag, isExpression, inside: string) => {
    const value = isExpression
      ? runInNewContext(inside, scope)
      : inside.split(".").reduce((at, key) => at?.[key] as Scope, scope);
    if (typeof value !== "string") throw new Error(`Argo cannot resolve ${tag}.`);
    return value;
  });
  if (filled.includes("{{")) throw new Error(`Argo would read a tag in ${filled}.`);
  return filled;
}

/** As the kubelet does. Every variable counts as set. */
const expand = (word: string) =>
  word.replace(/\$\$|\$\(\w+\)/g, (found) => (found === "$$" ? "$" : "EXPANDED"));

export async function runOnModel(text: string, definition: PipelineDefinition, args: Texts) {
  const { spec } = yaml.load(text) as {
    spec: { templates: Template[]; arguments?: { parameters: Parameter[] } };
  };
  const volume = mkdtempSync(join(scratch, "volume-"));
  const defaults = Object.fromEntries(
    spec.arguments?.parameters.map(({ name, value }) => [name, value]) ?? [],
  );
  const workflow = { name: "run", uid: "uid", parameters: { ...defaults, ...args } };
  const globals: Texts = {};
  let pods = 0;

  async function runPod(template: Template, outer: Scope, retries: number): Promise<Node> {
    const own = mkdtempSync(join(scratch, "pod-"));
    const scope = { ...outer, pod: { name: `pod-${pods++}` }, retries: String(retries) };
    const local = (path: string) =>
      path.replace(/^\/tmp\/weft(?=\/|$)/, own).replace(/^\/weft\/data/, volume);
    for (const { path, raw } of template.inputs?.artifacts ?? []) {
      mkdirSync(dirname(local(path)), { recursive: true });
      writeFileSync(
        local(path),
        raw.data.replace(/\{\{workflow\.parameters\.(.*)\}\}/, (_, name) => workflow.parameters[name] ?? ""),
      );
    }
    const patch: Container | undefined =
      template.podSpecPatch && JSON.parse(substitute(template.podSpecPatch, scope)).containers[0];
    const { command = [], args: rest = [] } = patch ?? template.container ?? {};
    const [program, ...words] = [...command, ...rest].map((word) =>
      expand(patch ? word : local(substitute(word, scope))),
    );
    const code =
      program === "weft-task"
        ? await runTask(words, async () => definition)
        : spawnSync(program, words).status;
    if (code !== 0)
      return retries < Number(template.retryStrategy?.limit ?? 0)
        ? runPod(template, outer, retries + 1)
        : ended("Failed");
    const outputs: Texts = {};
    for (const { name, globalName, valueFrom } of template.outputs?.parameters ?? []) {
      outputs[name] = readFileSync(local(valueFrom.path ?? ""), "utf8");
      if (globalName) globals[globalName] = outputs[name];
    }
    return ended("Succeeded", outputs);
  }

  async function runTaskOf(
    task: Task,
    scope: Scope,
    tasks: Record<string, Node>,
    depth: number,
  ): Promise<Node> {
    if (
      /(?<![\w.-])(?:if|else|let|in|not|and|or|matches|contains|true|false|nil)(?![\w-])/.test(
        task.depends ?? "",
      )
    )
      throw new Error(`Argo cannot parse ${task.depends}.`);
    const isMet = (task.depends ?? "true").replace(/([a-z][\w-]*)(?:\.(\w+))?/g, (word, name, ending) =>
      word === "true"
        ? word
        : String((ending ? [ending] : ["Succeeded", "Skipped"]).includes(tasks[name].status)),
    );
    if (!runInNewContext(isMet)) return ended("Omitted");
    const call = (more: Scope) => {
      const given = task.arguments?.parameters.map(({ name, value = "" }) => [
        name,
        substitute(value, { ...scope, ...more }),
      ]);
      return runTemplate(task.template, Object.fromEntries(given ?? []), depth + 1);
    };
    if (task.when && !runInNewContext(substitute(task.when, scope))) return ended("Skipped");
    if (!task.withParam) return call({});
    const nodes: Node[] = [];
    for (const item of JSON.parse(substitute(task.withParam, scope))) nodes.push(await call({ item }));
    if (nodes.length === 0) return ended("Skipped");
    if (nodes.some(({ status }) => status === "Failed")) return ended("Failed");
    const gathered = Object.keys(nodes[0].outputs.parameters).map((name) => {
      const texts = nodes.map((node) => node.outputs.parameters[name]);
      // Outputs that are all JSON lists or objects are gathered as those, and not as text.
      return [name, texts.every((text) => /^[[{]/.test(text)) ? `[${texts.join()}]` : JSON.stringify(texts)];
    });
    return ended("Succeeded", Object.fromEntries(gathered));
  }

  async function runTemplate(name: string, parameters: Texts, depth: number): Promise<Node> {
    const template = spec.templates.find((each) => each.name === name) as Template;
    const tasks: Record<string, Node> = {};
    const scope = { workflow, inputs: { parameters }, tasks };
    if (depth > 100) return ended("Failed");
    if (template.container) return runPod(template, scope, 0);
    const all = template.dag?.tasks ?? [];
    const needs = (task: Task) =>
      [...(task.depends ?? "").matchAll(/(?<![\w.-])[a-z][\w-]*/g)].map(([word]) => word);
    // The last that is ready goes first, so that a missing dependency shows.
    for (
      let next;
      (next = all.findLast((task) => !tasks[task.name] && needs(task).every((each) => tasks[each])));
    ) {
      tasks[next.name] = await runTaskOf(next, scope, tasks, depth);
    }
    const hasFailed = (task: Task): boolean =>
      tasks[task.name].status === "Omitted"
        ? all.some((each) => needs(task).includes(each.name) && hasFailed(each))
        : tasks[task.name].status === "Failed" && !task.continueOn;
    const isTarget = (task: Task) =>
      template.dag?.target?.split(" ").includes(task.name) ??
      !all.some((each) => needs(each).includes(task.name));
    if (all.some((task) => isTarget(task) && hasFailed(task))) return ended("Failed");
    const outputs = template.outputs?.parameters.map(({ name, valueFrom }) => [
      name,
      substitute(valueFrom.parameter ?? `{{=${valueFrom.expression}}}`, scope),
    ]);
    return ended("Succeeded", Object.fromEntries(outputs ?? []));
  }

  const { status } = await runTemplate("main", {}, 0);
  return { status: status.toLowerCase(), outputs: globals };
}

const INSTALLED = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "weft-ci/argo/bin/argo");
const ARGO = existsSync(INSTALLED) ? INSTALLED : "argo";

/** Without Argo's command its tests are skipped, but never in CI. */
export const lacksArgo = !process.env.CI && spawnSync(ARGO, ["version"]).status !== 0;

/** What the real linter says of these workflows, which is nothing if they pass. */
export function lint(workflows: Record<string, string>) {
  const folder = mkdtempSync(join(scratch, "lint-"));
  for (const [name, text] of Object.entries(workflows)) {
    // Two templates of one name cannot be linted together.
    const unique = text.replace(/^ {2}name: .*/m, `  name: w${Object.keys(workflows).indexOf(name)}`);
    writeFileSync(join(folder, `${name.replace(/\W+/g, "-")}.yaml`), unique);
  }
  const { status, stdout, stderr, error } = spawnSync(ARGO, ["lint", "--offline", "--no-color", folder], {
    encoding: "utf8",
  });
  return status === 0 && stdout.includes("no linting errors") ? "" : `${error ?? ""}${stdout}${stderr}`;
}
