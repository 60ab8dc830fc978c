// Pipelines' bodies that are plain JavaScript too.
import { range } from "@weft/autograph";
import * as z from "zod";
import type { Steps } from "./steps.ts";

export const INPUTS = {
  n: z.int(),
  xs: z.array(z.number()),
  text: z.string(),
  rows: z.array(z.object({ a: z.int(), b: z.string().optional() })),
  label: z.string().optional(),
  bag: z.record(z.string(), z.unknown()),
};

export type Inputs = z.output<z.ZodObject<typeof INPUTS>>;

export const ARGUMENTS: Inputs[] = [
  { n: 0, xs: [], text: "", rows: [], bag: {} },
  {
    n: 3,
    xs: [2, 5, 1],
    text: `it's "$(HOME)" $$ {{inputs.x}} {{$}}\n\\ é`,
    rows: [{ a: 1 }, { a: 2, b: "x" }],
    label: "",
    bag: { k: null },
  },
  { n: -2, xs: [0.5], text: "12", rows: [{ a: 7, b: "" }], label: "L", bag: { k: { deep: [4] } } },
];

export type Program = (steps: Steps, inputs: Inputs) => object;

/** These run on every target. */
export const PORTABLE: Record<string, Program> = {
  arithmetic: ({ double }, { n, xs }) => ({
    y: double({ x: n / 2 + Math.abs(-n) ** 2 }).outputs.y % 7,
    most: Math.max(0, ...[n], xs.length),
    same: n,
    fixed: 5,
  }),
  strings({ say }, { n, text, xs }) {
    const said = say({ text: `${text}:${(n / 3).toFixed(2)}` + "{{$.pipeline_job_name}}" }).outputs.text;
    return {
      said,
      size: said.length,
      joined: `${xs.toSorted((a, b) => a - b).join(" ")}|${xs}`,
      upper: text.toUpperCase(),
      parts: said.split(":"),
      json: JSON.stringify({ n }),
      parsed: parseInt(text) || 0,
    };
  },
  "text arrives unchanged": ({ say, echo }, { text }) => ({
    said: say({ text }).outputs.text,
    echoed: echo({ text, suffix: `${text}!` }).outputs.text,
    fixed: echo({ text: "{{$}} $(HOME) {{item}}" }).outputs.text,
    literal: say({ text: "{{$.inputs.parameters['n']}}" }).outputs.text,
  }),
  "if and else"({ double, say }, { n }) {
    let [y, kind] = [0, "none"];
    if (n > 0) [y, kind] = [double({ x: n }).outputs.y, "positive"];
    else if (n < 0 && n !== -1) kind = say({ text: "negative" }).outputs.text;
    return { y, kind };
  },
  "?: and logic": ({ double }, { n, text }) => ({
    y: n % 2 ? double({ x: n }).outputs.y : -1,
    z: (n > 0 && double({ x: 10 }).outputs.y) || text.length,
    pure: text === "12" ? "twelve" : "other",
  }),
  "early return and switch"({ double, say }, { n }) {
    if (n === 0) return { y: 0 };
    switch (n) {
      case 3:
        say({ text: "three" });
        break;
      default:
        return { y: double({ x: n }).outputs.y };
    }
    return { y: 33 };
  },
  "tasks merge"({ double, check }, { n }) {
    const task = n > 0 ? check({ x: n }) : double({ x: n });
    return { y: task.outputs.y };
  },
  "a value on one path"({ double, show }, { n }) {
    let y;
    if (n > 0) y = double({ x: n }).outputs.y;
    return { shown: show({ value: y }).outputs.text, y: y ?? -1 };
  },
  "fan-out"({ double }, { xs }) {
    const ys = [0];
    for (const x of xs) ys.push(double({ x }).outputs.y);
    return { ys, best: Math.max(...ys), at: ys.indexOf(Math.max(...ys)), sum: ys.reduce((a, b) => a + b, 0) };
  },
  "collected results in a condition"({ double, say }, { xs }) {
    const ys = xs.map((x, at) => double({ x: x + at }).outputs.y);
    return {
      verdict: ys.some((y) => y > 10) ? say({ text: "large" }).outputs.text : "small",
      odd: ys.filter((y) => y % 2),
    };
  },
  "conditional pushes"({ double }, { xs }) {
    const ys = [];
    for (const x of xs) {
      if (x < 1) continue;
      ys.push(double({ x }).outputs.y);
      if (x > 4) ys.push(x, x);
    }
    return { ys };
  },
  "nested loops"({ double, upTo }, { xs }) {
    const [flat, grid]: [number[], number[][]] = [[], []];
    for (const x of xs) {
      const row = [];
      for (const k of upTo({ n: Math.floor(x) % 3 }).outputs.list) {
        const { y } = double({ x: x + k }).outputs;
        flat.push(y);
        row.push(y);
      }
      grid.push(row);
    }
    return { flat, grid };
  },
  "objects in lists"({ double, show }, { rows }) {
    const results = [];
    for (const { a, b } of rows)
      results.push({
        a,
        y: double({ x: a }).outputs.y,
        b: b ?? "none",
        shown: show({ value: b }).outputs.text,
      });
    return {
      results,
      whole: rows.map((row) => show({ value: row }).outputs.text),
      first: results.at(0)?.y ?? null,
    };
  },
  "a range"({ double }, { n }) {
    const ys = [];
    for (const i of range(1, n + 2)) ys.push(double({ x: i }).outputs.y);
    return { ys };
  },
  "values of no declared type"(_, { bag, n }) {
    const { deep } = (bag.k ?? { deep: n }) as { deep: number | number[] };
    return { next: typeof deep === "number" ? deep + 1 : deep[0] * 2, type: typeof bag.k };
  },
  "a list of tasks"({ double }, { xs }) {
    const tasks = xs.map((x) => double({ x }));
    return { ys: tasks.map((task) => task.outputs.y) };
  },
  "the last iteration's value"({ double }, { xs }) {
    let last = -1;
    for (const x of xs) last = double({ x }).outputs.y;
    return { last };
  },
  "a plain loop"({ double }, { n }) {
    let best = -Infinity;
    for (let i = 0; i < 24; i++) best = n * i > best ? n * i : best;
    for (const row of [{ a: 1 }, { a: 2 }]) if (row.a > n) best += double({ x: row.a }).outputs.y;
    return { best };
  },
  "a while with no task"(_, { n }) {
    let [left, count] = [Math.abs(n) + 1, 0];
    for (; left !== 1; count++) left = left % 2 ? 3 * left + 1 : left / 2;
    return { count };
  },
  "optional values"({ maybe, show, double }, { n, label, bag }) {
    const { y, z } = maybe({ x: n }).outputs;
    const inside = n > -5 ? show({ value: [label ?? 0, y === undefined, z] }).outputs.text : "";
    const deep = (bag.k as { deep: number[] } | null)?.deep ?? "no";
    return {
      inside,
      y,
      z,
      label,
      deep,
      has: label !== undefined,
      twice: y ? double({ x: y }).outputs.y : 0,
      isList: Array.isArray(deep),
    };
  },
  "fields of an output"({ tune, show }, { n }) {
    let config = { lr: 1, tags: ["default"] };
    if (n > 0) config = tune({ x: n }).outputs.config;
    return { shown: show({ value: { ...config, more: true } }).outputs.text, tag: config.tags[0] };
  },
  artifacts({ save, open, openAll }, { n, xs }) {
    let { model } = save({ x: 100 }).outputs;
    if (n > 0) model = save({ x: n }).outputs.model;
    const models = xs.map((x) => save({ x }).outputs.model);
    return {
      chosen: open({ model }).outputs.x,
      all: openAll({ models: [model, ...models] }).outputs.xs,
      each: models.map((each) => open({ model: each }).outputs.x),
      second: models.length > 1 ? open({ model: models[1] }).outputs.x : 0,
    };
  },
  "an exit handler"({ check, say, double }, { n }) {
    const { y } = double({ x: n }).outputs;
    let checked;
    try {
      checked = check({ x: y }).outputs.y;
    } finally {
      say({ text: `cleaned ${y}` });
    }
    return { y: double({ x: checked }).outputs.y };
  },
  throw({ double, say }, { n }) {
    try {
      if (n < 0) throw new RangeError(`${n} is too few`);
      return { y: double({ x: 1 }).outputs.y };
    } finally {
      say({ text: "once" });
    }
  },
};

/** Kubeflow cannot express these. */
export const BEYOND_KUBEFLOW: Record<string, Program> = {
  while({ double }, { n }) {
    let [y, count] = [Math.abs(n), 0];
    for (; y > 0 && y < 20; count++) y = double({ x: y }).outputs.y;
    return { y, count };
  },
  "while (true) and do"({ double }, { n }) {
    const seen = [];
    let y = 1;
    while (true) {
      y = double({ x: y }).outputs.y;
      if (y > n + 4) break;
      seen.push(y);
    }
    do y = double({ x: y }).outputs.y;
    while (y < 10);
    return { y, seen };
  },
  "a loop that carries a value"({ save, open }, { xs }) {
    let best = { size: -Infinity, model: save({ x: -1 }).outputs.model };
    for (const x of xs) {
      const trial = save({ x }).outputs;
      if (trial.size > best.size) best = { size: trial.size, model: trial.model };
    }
    return { x: open({ model: best.model }).outputs.x };
  },
  "return from a loop"({ double }, { xs }) {
    for (const x of xs) if (double({ x }).outputs.y > 5) return { found: x };
    return { found: -1 };
  },
  "a counted loop in a fan-out"({ double }, { xs }) {
    const ys = [];
    for (const x of xs) for (let i = 0; i < x - 1; i += 2) ys.push(double({ x: x + i }).outputs.y);
    return { ys };
  },
  "a loop that reads its own list"({ double }, { xs }) {
    const ys: number[] = [];
    for (const x of xs) ys.push(double({ x: x + ys.length }).outputs.y);
    return { ys };
  },
  "artifacts that are pushed under a condition"({ save, openAll }, { xs }) {
    const models = [];
    for (const x of xs) if (x > 1) models.push(save({ x }).outputs.model);
    return { xs: openAll({ models }).outputs.xs };
  },
};
