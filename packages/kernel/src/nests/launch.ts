// Turns a group into a kernel and the statement that launches it.
import { bytesOf, DYNAMIC, isNamed, leftOut, type Node } from "@weft/core/internal";
import { sortRow } from "../eager/sort.ts";
import type { Group, Stage } from "../fusion/group.ts";
import { Position } from "../indexing/position.ts";
import type { Code } from "../loops/code.ts";
import { add, binary, div, literal, mul, type Operand, sub } from "../loops/expressions.ts";
import type { Kernels } from "../loops/kernels.ts";
import type { Buffer, Statement } from "../loops/program.ts";
import { Arena } from "../memory/arena.ts";
import { CACHE_LINE, type Target } from "../target.ts";
import { isPointwise, type Term, type TermOf } from "../terms/term.ts";
import { count, type Share } from "./counting.ts";
import { addressAt, Evaluator, indexOf, type Place, type Surroundings } from "./evaluator.ts";
import { type Likeness, likenessOf } from "./likeness.ts";
import { ProductNest } from "./product.ts";
import { blocksPerTask, fetchesAhead } from "./share.ts";
import { writeSweep } from "./sweep.ts";

export interface Workshop {
  readonly target: Target;
  readonly kernels: Kernels;
  readonly surroundings: Surroundings;
  /** The launches so far, by their groups' descriptions. */
  readonly written: Map<string, { readonly launch: Launch; readonly outside: Likeness["outside"] }>;
  /** Memory of a term's extent, in int32, for the length of one launch. */
  spare(term: Term): Place;
}

type Launch = Extract<Statement, { kind: "launch" }>;

/** In cache lines. */
const MOST_PREFETCHED = 64;

/** Adds the launch to the main body, and returns the scratch bytes that it needs. */
export function writeLaunch(main: Code, group: Group, workshop: Workshop): number {
  const { written } = workshop;
  const likeness = likenessOf(group, workshop.surroundings);
  const earlier = likeness && written.get(likeness.description);
  if (earlier) {
    const { launch, outside } = earlier;
    const swap = <Thing>(it: Thing): Thing => likeness.outside[outside.indexOf(it as Buffer)] as Thing;
    const buffers = launch.buffers.map(({ buffer, index }) => ({ buffer: swap(buffer), index }));
    main.add({ ...launch, buffers, scalars: launch.scalars.map(swap), nodes: nodesOf(group) });
    // It needs no more than the earlier one did.
    return 0;
  }
  const { launch, scratchBytes } = launchOf(main, group, workshop);
  if (likeness) written.set(likeness.description, { launch, outside: likeness.outside });
  main.add(launch);
  return scratchBytes;
}

function launchOf(main: Code, group: Group, workshop: Workshop): { launch: Launch; scratchBytes: number } {
  const { target, kernels, surroundings: outside } = workshop;
  const { stages } = group;
  const total: Operand =
    typeof group.blocks === "number" ? group.blocks : indexOf(main, outside, group.blocks);
  const blocks = typeof total === "number" ? total : undefined;
  const step = blocksPerTask(group, target);
  const tasks = div(add(total, step - 1), step);
  const spares = new Map(
    stages.flatMap(([{ root }]) => (root.kind === "sort" ? [[root as Term, workshop.spare(root)]] : [])),
  );
  const nodes = nodesOf(group);
  let scratchBytes = 0;

  const invocation = kernels.task(nameOf(nodes), (code, task) => {
    const start = Position.of(task, tasks.kind === "literal" ? tasks.value - 1 : undefined).times(step);
    const even = blocks !== undefined && blocks % step === 0;
    const share = {
      start,
      blocks,
      count: even ? step : code.let("count", binary("min", step, sub(total, start.spell()))),
    };

    // What never leaves the group is kept for one task at a time.
    const scratch = new Arena("scratch");
    const local = new Map<Term, Place>();
    for (const { root } of group.works) {
      if (outside.place(root) || !outlivesStage(root, group)) continue;
      const unit = root.size / (blocks ?? 1);
      local.set(root, {
        buffer: scratch.buffer("block", root.dtype, unit * step),
        offset: start.times(-unit),
      });
    }
    const surroundings: Surroundings = {
      register: (term) => outside.register(term),
      place: (term) => local.get(term) ?? outside.place(term),
    };

    const writeStage = (body: Code, stage: Stage): void => {
      const [{ root }] = stage;
      const [destination, spare] = [surroundings.place(root), spares.get(root)];
      if (root.kind === "product" && destination)
        new ProductNest(body, root, destination, surroundings, target).write(share);
      else if (root.kind === "sort" && destination && spare) {
        if (isNamed("op:argsort import:loadFunction"))
          writeSort(body, root, share, surroundings, destination, spare);
        else leftOut("argsort");
      } else writeSweep(body, stage, share, surroundings, target);
    };
    if (stages.length === 1 && local.size === 0) return writeStage(code, stages[0]);
    if (blocks && fetchesAhead(group, target)) {
      for (const { root } of group.works) {
        const [place, unit] = [outside.place(root), root.size / blocks];
        if (place) prefetch(code, place, start.plus(step).times(unit), step * unit);
      }
    }
    // A procedure for each stage keeps functions small, and lets groups share the ones they have in common.
    const calls = stages.map((stage): Statement => {
      const name = nameOf(stage.flatMap(({ root }) => root.node ?? []));
      return { kind: "call", ...kernels.procedure(name, (body) => writeStage(body, stage)) };
    });
    const packed = scratch.pack(calls);
    packed.statements.forEach((statement) => code.add(statement));
    scratchBytes = packed.bytes;
  });
  return { launch: { kind: "launch", ...invocation, tasks, nodes }, scratchBytes };
}

function prefetch(code: Code, place: Place, first: Position, elements: number): void {
  const line = CACHE_LINE / bytesOf(place.buffer.dtype);
  if (elements > MOST_PREFETCHED * line) return;
  count(code, "line", 0, Math.ceil(elements / line), (number) =>
    code.add({ kind: "prefetch", ...addressAt(place, first.plus(number.times(line))) }),
  );
}

function outlivesStage(root: Term, group: Group): boolean {
  if (!isPointwise(root)) return true;
  return group.works.some((work) => work.reads.has(root) && group.stageOf(work.root) > group.stageOf(root));
}

function writeSort(
  code: Code,
  root: TermOf<"sort">,
  share: Share,
  surroundings: Surroundings,
  destination: Place,
  spare: Place,
): void {
  const whole = root.width === DYNAMIC && root.length;
  const length = whole ? indexOf(code, surroundings, whole) : literal(root.width);
  const unit = whole ? 1 : root.size / root.width / (share.blocks ?? 1);
  count(code, "row", 0, mul(share.count, unit), (row) => {
    const first = share.start
      .times(unit)
      .plus(row)
      .times(whole ? 0 : root.width);
    sortRow(code, {
      key: (index) => new Evaluator(code, surroundings).at(root.source, first.plus(Position.of(index))),
      length,
      descending: root.descending,
      positions: addressAt(destination, first),
      spare: addressAt(spare, first),
    });
  });
}

/** The costliest first. */
export function nodesOf({ works }: Pick<Group, "works">): Node[] {
  const terms = works
    .toSorted((a, b) => b.cost - a.cost)
    .flatMap(({ passes }) => passes.flatMap((pass) => pass.terms));
  return [...new Set(terms.flatMap(({ node }) => node ?? []))];
}

/** The function that the first node came from, and the first few ops: `forward_matmul_add_max`. */
export function nameOf(nodes: readonly Node[]): string {
  const ops = new Set(nodes.map((node) => (node.op === "reduce" ? node.reducer : node.op)));
  const origin = nodes.at(0)?.scope?.split("/").at(-1);
  return [origin?.replace(/^[^A-Za-z]+/, "") || "kernel", ...[...ops].slice(0, 4)].join("_");
}
