// Tapes, masks and backward loops are graphs that nobody writes by hand, so compiling backends are tried on them too.
import { interpret } from "@weft/backend-kit";
import { Backends, childContainer } from "@weft/core";
import { simplify } from "@weft/graph";
import "@weft/sdk";
import { expect, test } from "vitest";
import { checkBatching, checkDerivatives, examplesNear, seeded } from "./graph-checks.ts";
import { randomProgram } from "./random-programs.ts";

const backends = childContainer().resolve(Backends);
const problem = (await backends.statuses()).find(({ name }) => name === "native")?.problem;

const seedsOn = (name: string, count: number) =>
  Array.from({ length: count * Number(process.env.WEFT_FUZZ ?? 1) }, (_, seed) => [name, seed] as const);

test.for([...seedsOn("native", 2), ...seedsOn("cpu", 8)])(
  "on %s, random program %d",
  async ([name, seed], { skip }) => {
    skip(name === "native" && problem !== undefined && process.env.CI !== "true", problem);
    const backend = await backends.use(name);
    const random = seeded(seed);
    const point = randomProgram(random);
    const batched = checkBatching(point.graph, examplesNear(point.inputs, [0, 1], random, 1), [0, 1]);
    const { graph, inputs } = checkDerivatives(seed % 2 === 0 ? point : batched, random).at(-1) ?? batched;

    const results = backend
      .compile(simplify(graph))
      .run(inputs.map((input) => backend.upload({ ...input, data: input.data.slice() })));
    const arrays = await Promise.all(results.map((result) => backend.read(result)));
    expect(arrays.map(({ data }) => [...data])).toEqual(
      interpret(graph, inputs).map(({ data }) => Array.from(data, (element) => expect.closeTo(element, 7))),
    );
  },
);
