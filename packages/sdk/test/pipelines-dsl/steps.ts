// Components for tests, each with a plain twin. A program that is given the twins is its own oracle.
import { component, Model } from "@weft/pipelines-dsl";
import { readFileSync, writeFileSync } from "node:fs";
import * as z from "zod";

/** Every call that ran, on either side. */
export const calls: string[] = [];

function note<Result>(name: string, inputs: object, result: Result) {
  calls.push(
    `${name} ${JSON.stringify(
      Object.entries(inputs)
        .filter(([, value]) => value !== undefined)
        .sort(),
    )}`,
  );
  return result;
}

const x = z.number();
const functions = {
  double: (inputs: { x: number }) => note("double", inputs, { y: inputs.x * 2 }),
  say: (inputs: { text: string }) => note("say", inputs, { text: inputs.text }),
  upTo: (inputs: { n: number }) =>
    note("upTo", inputs, { list: Array.from({ length: inputs.n }, (_, at) => at) }),
  tune: (inputs: { x: number }) => note("tune", inputs, { config: { lr: inputs.x / 10, tags: ["t"] } }),
  maybe: (inputs: { x: number }) =>
    note("maybe", inputs, { y: inputs.x > 1 ? inputs.x : undefined, z: inputs.x > 2 ? inputs.x : null }),
  show: (inputs: { value?: unknown }) =>
    note("show", inputs, { text: JSON.stringify(inputs.value) ?? "nothing" }),
  check(inputs: { x: number }) {
    if (note("check", inputs, inputs.x < 0)) throw new Error("It is negative.");
    return { y: inputs.x };
  },
};

export const steps = {
  double: component({ name: "double", inputs: { x }, outputs: { y: x }, run: functions.double }),
  say: component({
    name: "say",
    inputs: { text: z.string() },
    outputs: { text: z.string() },
    run: functions.say,
  }),
  upTo: component({
    name: "upTo",
    inputs: { n: x },
    outputs: { list: z.array(z.int()) },
    run: functions.upTo,
  }),
  tune: component({
    name: "tune",
    inputs: { x },
    outputs: { config: z.object({ lr: x, tags: z.array(z.string()) }) },
    run: functions.tune,
  }),
  maybe: component({
    name: "maybe",
    inputs: { x },
    outputs: { y: x.optional(), z: x.nullable() },
    run: functions.maybe,
  }),
  show: component({
    name: "show",
    inputs: { value: z.unknown().optional() },
    outputs: { text: z.string() },
    run: functions.show,
  }),
  check: component({ name: "check", inputs: { x }, outputs: { y: x }, run: functions.check }),
  save: component({
    name: "save",
    inputs: { x },
    outputs: { model: Model, size: x },
    run(inputs, { outputs }) {
      writeFileSync(outputs.model.path, String(inputs.x));
      return { size: inputs.x };
    },
  }),
  open: component({
    name: "open",
    inputs: { model: Model },
    outputs: { x },
    run: (_, { inputs }) => ({ x: Number(readFileSync(inputs.model.path, "utf8")) }),
  }),
  openAll: component({
    name: "openAll",
    inputs: { models: Model.array() },
    outputs: { xs: z.array(x) },
    run: (_, { inputs }) => ({ xs: inputs.models.map(({ path }) => Number(readFileSync(path, "utf8"))) }),
  }),
  echo: component({
    name: "echo",
    image: "alpine",
    inputs: { text: z.string(), suffix: z.string().optional() },
    outputs: { text: z.string() },
    command: [
      "sh",
      "-c",
      'out=$1; shift; printf %s "$@" > "$out"',
      "sh",
      { output: "text" },
      { input: "text" },
    ],
    args: [{ ifPresent: "suffix", then: [{ concat: ["$(HOME)", { input: "suffix" }] }] }],
  }),
};

export type Steps = typeof steps;

const twins = {
  ...functions,
  save: ({ x }: { x: number }) => ({ model: { x }, size: x }),
  open: ({ model }: { model: { x: number } }) => model,
  openAll: ({ models }: { models: { x: number }[] }) => ({ xs: models.map((model) => model.x) }),
  echo: ({ text, suffix }: { text: string; suffix?: string }) => ({
    text: text + (suffix === undefined ? "" : `$(HOME)${suffix}`),
  }),
};

export const plainSteps = Object.fromEntries(
  Object.entries(twins).map(([name, twin]) => [
    name,
    (inputs: never) => ({ outputs: twin(inputs), after: () => ({ outputs: {} }) }),
  ]),
) as unknown as Steps;
