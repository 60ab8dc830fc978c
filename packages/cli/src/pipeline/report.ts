// A run as one HTML page: its graph as it unfolded, with each task's status, time and metrics.
import type { JsonValue } from "@weft/core/pipeline";
import type { RunHistory, TaskHistory } from "@weft/pipelines-runner";
import { readFrom } from "@weft/pipelines-runner/internal";
import { statSync } from "node:fs";
import { type DrawnGroup, type DrawnNode, graphPage, type Section, type Tone } from "../drawing/index.ts";
import { printableLines } from "../printable.ts";
import { duration, elapsed, shortened, statusOf, tally, timeOf } from "./text.ts";

const TONES: Record<string, Tone> = {
  succeeded: "green",
  cached: "blue",
  failed: "red",
  cancelled: "yellow",
  running: "purple",
};
const REASONS = {
  condition: "its condition was false",
  failure: "something before it failed",
  interruption: "the run was interrupted",
};

/** How much of each task the page holds, so that one with thousands of them stays small. */
const LOG_BYTES = 2000;
const VALUE_LENGTH = 600;
const MOST_METRICS = 12;
const MOST_NESTED = 8;

export function reportPage(run: RunHistory): string {
  const groups = new Map<string, DrawnGroup>();
  const skipped = run.skipped.map(({ name, path, reason }): DrawnNode => {
    return {
      id: path,
      label: name,
      notes: ["skipped"],
      tone: "grey",
      details: { path, skipped: REASONS[reason] },
    };
  });
  const nodes = [...run.tasks.map(nodeOf), ...skipped].map((node) => ({
    ...node,
    group: groupOf(node.id, groups),
  }));
  const ids = new Set(nodes.map(({ id }) => id));
  const edges = [...run.tasks, ...run.skipped].flatMap((task) =>
    task.after
      .filter((from) => ids.has(from))
      .map((from) => ({ from, to: task.path, dashed: "reason" in task })),
  );
  return graphPage({
    title: `${run.pipeline} ${run.id}`,
    facts: {
      status: run.status,
      tasks: tally(run.tasks),
      started: timeOf(run.startedAt),
      time: elapsed(run) || "unknown",
      engine: run.engine,
    },
    drawing: { nodes, edges, groups: [...groups.values()] },
    sections: sectionsOf(run),
  });
}

function nodeOf(task: TaskHistory): DrawnNode {
  const metrics = [...metricsOf(task)]
    .slice(0, 3)
    .map(([name, value]) => `${name} ${Number(value.toPrecision(4))}`);
  const size = statSync(task.logFile, { throwIfNoEntry: false })?.size ?? 0;
  const details = {
    path: task.path,
    status: statusOf(task),
    started: task.startedAt ? timeOf(task.startedAt) : "",
    time: elapsed(task),
    attempts: task.attempt > 1 ? String(task.attempt) : "",
    worker: task.worker ?? "",
    error: task.error ?? "",
    inputs: listed(task.inputs),
    outputs: listed(task.outputs ?? {}),
    log: printableLines(readFrom(task.logFile, Math.max(0, size - LOG_BYTES)).toString()),
  };
  return {
    id: task.path,
    label: task.path.slice(task.path.lastIndexOf("/") + 1),
    notes: [`${statusOf(task)} ${task.cached ? "" : elapsed(task)}`.trim(), ...metrics],
    tone: TONES[statusOf(task)],
    details: Object.fromEntries(Object.entries(details).filter(([, text]) => text !== "")),
  };
}

/** The frame around a task is the loop or graph that its path goes through. Past a depth, frames are left out. */
function groupOf(path: string, groups: Map<string, DrawnGroup>): string | undefined {
  let parent: string | undefined;
  for (const label of path.split("/").slice(0, -1).slice(0, MOST_NESTED)) {
    const id = `${parent ?? ""}${label}/`;
    groups.set(id, { id, label, parent });
    parent = id;
  }
  return parent;
}

/** Its outputs that are numbers, and the numbers in its artifacts' metadata. */
function metricsOf({ outputs = {} }: TaskHistory): Map<string, number> {
  const metrics = new Map<string, number>();
  for (const [name, value] of Object.entries(outputs))
    if (typeof value === "number") metrics.set(name, value);
  for (const [port, value] of Object.entries(outputs)) {
    const { uri, metadata } = Object(value) as { uri?: unknown; metadata?: object };
    for (const [name, each] of Object.entries((uri !== undefined && metadata) || {})) {
      if (typeof each === "number")
        metrics.set(metrics.has(name) && metrics.get(name) !== each ? `${port}.${name}` : name, each);
    }
  }
  return metrics;
}

function sectionsOf(run: RunHistory): Section[] {
  const measured = run.tasks
    .map((task) => ({ path: task.path, metrics: metricsOf(task) }))
    .filter(({ metrics }) => metrics.size > 0);
  const names = [...new Set(measured.flatMap(({ metrics }) => [...metrics.keys()]))].slice(0, MOST_METRICS);
  const sections: Section[] = [
    { heading: "Error", text: run.error ?? "" },
    { heading: "Warnings", text: run.warnings.join("\n") },
    { heading: "Arguments", text: listed(run.arguments) },
    { heading: "Outputs", text: listed(run.outputs) },
    {
      heading: "Metrics",
      columns: ["task", ...names],
      rows: measured.map(({ path, metrics }) => [
        path,
        ...names.map((name) => String(metrics.get(name) ?? "")),
      ]),
    },
    {
      heading: "Tasks",
      columns: ["task", "status", "started after", "time", "attempts", "worker"],
      rows: run.tasks.map((task) => [
        task.path,
        statusOf(task),
        task.startedAt ? duration(Math.max(0, task.startedAt - run.startedAt)) : "",
        elapsed(task),
        String(task.attempt),
        task.worker ?? "",
      ]),
    },
  ];
  return sections.filter((section) => ("text" in section ? section.text : section.rows).length > 0);
}

function listed(values: Readonly<Record<string, JsonValue>>): string {
  return Object.entries(values)
    .map(([name, value]) => `${name} = ${shortened(JSON.stringify(value), VALUE_LENGTH)}`)
    .join("\n");
}
