import type { CompileOptions, Graph } from "@weft/core";
import { findRoots } from "../fusion/roots.ts";
import { schedule } from "../fusion/schedule.ts";
import { Code } from "../loops/code.ts";
import { Memory } from "../memory/memory.ts";
import { assignSlots } from "../memory/slots.ts";
import { MainWriter } from "../nests/main.ts";
import type { PlannedTarget } from "../planner.ts";
import { translate } from "../terms/translate.ts";
import { link } from "./host/link.ts";
import { Resources } from "./host/resources.ts";
import { split, withoutCopies } from "./host/split.ts";
import { expandNarrowMath } from "./math.ts";
import { Grid } from "./nests/grid.ts";
import { writeGroup } from "./nests/launch.ts";
import { limitBindings } from "./plan/bindings.ts";
import { GridGroup } from "./plan/group.ts";
import { planReduction } from "./plan/teams.ts";
import { planProduct } from "./plan/tiles.ts";
import type { GpuProgram } from "./program.ts";
import { FULL_GRID, type GpuTarget, QUAD, WORD_BYTES } from "./target.ts";

class DeviceMemory extends Memory {
  readonly math = expandNarrowMath;
}

/** One program for a whole graph, which must be free of markers and of float64. */
export function lowerForGpu(
  graph: Graph,
  gpu: GpuTarget,
  { donations = [] }: Pick<CompileOptions, "donations"> = {},
): GpuProgram {
  const target: PlannedTarget = {
    ...{ vectorBytes: QUAD * WORD_BYTES, vectorRegisters: 32, threads: FULL_GRID },
    ...{ l1Bytes: gpu.sharedBytes, l2Bytes: gpu.sharedBytes },
    planner: {
      product: (terms, product, extent) => planProduct(terms, product, extent, gpu),
      reduce: (terms, reduction, extent) => planReduction(terms, reduction, extent, gpu),
      group: (first) => new GridGroup(first, { target: gpu, readers, pinned: terms.pinned }),
      launch: (main, group, memory) => writeGroup(main, group as GridGroup, memory, gpu),
    },
  };
  const terms = translate(graph, target);
  const roots = findRoots(terms);
  const readers = limitBindings(terms, roots, gpu);
  const { params, results } = terms.body;
  const successions = new Map(donations.map(({ param, result }) => [results[result], params[param]]));
  const plan = schedule(terms.body, successions, { roots, target, profile: false });
  const memory = new DeviceMemory(assignSlots(plan, terms.all, donations));
  const writer = new MainWriter(new Code(), memory, target);
  writer.write(graph, plan);

  const resources = new Resources(memory.arena, donations);
  const gridIn = (code: Code): Grid => new Grid(code, memory, gpu, "copy", [], false);
  const parts = split(withoutCopies(writer.code.statements, resources, gridIn), gpu, resources.isBound);
  resources.shareTemporaries(parts.main);
  return {
    name: graph.name,
    inputs: graph.params.map(({ type }) => type),
    outputs: graph.results.map(({ type }) => type),
    donations,
    ...link(parts, resources, gpu),
    resources: resources.all,
    temporaries: resources.temporaries,
    state: resources.initialState(),
    reports: parts.reports,
  };
}
