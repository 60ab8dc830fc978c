import type { CompileOptions, Graph } from "@weft/core";
import { findRoots } from "./fusion/roots.ts";
import { schedule } from "./fusion/schedule.ts";
import { Code } from "./loops/code.ts";
import type { Program } from "./loops/program.ts";
import { Memory } from "./memory/memory.ts";
import { assignSlots } from "./memory/slots.ts";
import { MainWriter } from "./nests/main.ts";
import type { Target } from "./target.ts";
import { translate } from "./terms/translate.ts";

/** The options of `lower`. */
export type LowerOptions = Pick<CompileOptions, "donations" | "profile" | "serial">;

/** One loop program for a whole graph, which must be free of markers. */
export function lower(
  graph: Graph,
  machine: Target,
  { donations = [], profile = false, serial = false }: LowerOptions = {},
): Program {
  const target = serial ? { ...machine, threads: 1 } : machine;
  const terms = translate(graph, target);
  const { params, results } = terms.body;
  const successions = new Map(donations.map(({ param, result }) => [results[result], params[param]]));
  const plan = schedule(terms.body, successions, { roots: findRoots(terms), target, profile });
  const memory = new Memory(assignSlots(plan, terms.all, donations));
  const writer = new MainWriter(new Code(), memory, target);
  writer.write(graph, plan);
  const { statements: main, bytes: arenaBytes } = memory.arena.pack(writer.code.statements);
  return {
    name: graph.name,
    inputs: graph.params.map(({ type }) => type),
    outputs: graph.results.map(({ type }) => type),
    donations,
    arenaBytes,
    scratchBytes: writer.scratchBytes,
    kernels: writer.kernels.all,
    main,
  };
}
