// A group is one kernel. Its work falls into independent blocks, and for each block it runs its stages in
// turn, so that what one stage hands to the next stays in the cache. A stage is one loop nest, and within
// it values pass in registers.
import { bytesOf } from "@weft/core";
import { gcd } from "../indexing/divisors.ts";
import type { Target } from "../target.ts";
import { isPointwise, type Span, type Term } from "../terms/term.ts";
import type { Pass, Work } from "./work.ts";

export type Stage = Pass[];

/** Less work than this is not worth a second thread. */
export const WORTH_SHARING = 2 ** 15;

/** Past these, a compiler slows down and registers run out. */
const LARGEST_STAGE = 96;
const MOST_STAGES = 24;

/** What the schedule and the memory plan ask of a kernel, on any target. */
export type Fusion = Pick<Group, "kind" | "works" | "cost" | "accepts" | "add" | "canOverwrite">;

export class Group {
  readonly kind = "group";
  readonly works: Work[] = [];
  readonly stages: Stage[] = [];
  blocks: number | Term;
  cost = 0;
  /** The last stage that writes each root. */
  readonly #stageOf = new Map<Term, number>();
  readonly #target: Target;
  #mostHanded = 0;

  constructor(first: Work, target: Target) {
    this.blocks = first.blocks;
    this.#target = target;
    this.add(first);
  }

  has(root: Term): boolean {
    return this.#stageOf.has(root);
  }

  /** The last stage that writes a root of this group. */
  stageOf(root: Term): number {
    return this.#stageOf.get(root) ?? -1;
  }

  /** Whether the work can join without costing threads or overflowing the cache. */
  accepts(work: Work): boolean {
    const updates = work.root.kind === "update" || this.works[0].root.kind === "update";
    if (updates || work.root.length || this.works[0].root.length || this.stages.length >= MOST_STAGES)
      return false;
    if (typeof this.blocks !== "number" || typeof work.blocks !== "number") return false;
    if (work.passes.some(({ domain }) => domain.length) || this.stages[0][0].domain.length) return false;
    const blocks = this.#blocksWith(work);
    const { threads, l2Bytes } = this.#target;
    const busy = (count: number): number => count / Math.ceil(count / threads);
    const time = (cost: number, count: number): number =>
      Math.min(cost, cost / busy(count) + WORTH_SHARING / 2);
    const apart = time(this.cost, this.blocks) + time(work.cost, work.blocks);
    // Sharing a kernel saves a trip through memory, which pays for a little idleness.
    if (time(this.cost + work.cost, blocks) > apart * 1.05 + work.root.size) return false;
    const fitsCache = Math.max(this.#mostHanded, this.#handedTo(work)) / blocks <= l2Bytes / 2;
    return (
      fitsCache || (blocks === this.blocks && this.#stageFor(work, work.passes[0], 0) < this.stages.length)
    );
  }

  add(work: Work): void {
    if (this.works.length > 0) this.blocks = this.#blocksWith(work);
    this.#mostHanded = Math.max(this.#mostHanded, this.#handedTo(work));
    const { root } = work;
    let [earliest, last] = [0, 0];
    for (const pass of work.passes) {
      const stage = this.#stageFor(work, pass, earliest);
      (this.stages[stage] ??= []).push(pass);
      // A fill is written over, and the pieces of an update may overlap.
      if (root.kind === "update" || (root.kind === "assemble" && pass.piece === root.fill))
        earliest = stage + 1;
      last = Math.max(last, stage);
    }
    this.#stageOf.set(root, last);
    this.works.push(work);
    this.cost += work.cost;
  }

  /** Whether `written` may take the memory of `old`: no element of that is read after it is overwritten. */
  canOverwrite(old: Term, written: Term): boolean {
    if (written.kind === "update") return written.base === old && !this.works[0].reads.has(old);
    if (!isPointwise(written) || written.length || typeof this.blocks !== "number") return false;
    const { blocks } = this;
    return this.works.every(({ root, reads }) => {
      const reading = reads.get(old);
      if (!reading) return true;
      const lead = this.stageOf(written) - this.stageOf(root);
      return lead > 0
        ? reading.blocks % blocks === 0
        : lead === 0 && reading.aligned && root.kind !== "assemble";
    });
  }

  /** The bytes that a work reads from this group, over all blocks. */
  #handedTo({ reads }: Work): number {
    return [...reads.keys()].reduce((sum, it) => sum + (this.has(it) ? it.size * bytesOf(it.dtype) : 0), 0);
  }

  #blocksWith(work: Work): number {
    let blocks = gcd(this.blocks as number, work.blocks as number);
    for (const [source, reading] of work.reads) if (this.has(source)) blocks = gcd(blocks, reading.blocks);
    return blocks;
  }

  /** The first stage that a pass can be part of, which may be a new one. */
  #stageFor(work: Work, pass: Pass, earliest: number): number {
    let stage = earliest;
    for (const [source, { aligned }] of work.reads) {
      if (this.has(source))
        stage = Math.max(stage, this.stageOf(source) + (aligned && isPointwise(source) ? 0 : 1));
    }
    while (stage < this.stages.length && !fits(pass, this.stages[stage])) stage++;
    return stage;
  }
}

/** The spans that a stage reduces over, if it does. */
export function spansOf(stage: Stage): readonly Span[] | undefined {
  for (const { root } of stage) if (root.kind === "reduce") return root.spans;
  return undefined;
}

function fits(pass: Pass, stage: Stage): boolean {
  const [first] = stage;
  const solitary = ({ root }: Pass): boolean => root.kind === "product" || root.kind === "sort";
  if (solitary(pass) || solitary(first)) return false;
  if (pass.domain.size !== first.domain.size || pass.domain.length !== first.domain.length) return false;
  if (stage.reduce((sum, { terms }) => sum + terms.length, pass.terms.length) > LARGEST_STAGE) return false;
  const { root } = pass;
  const other = stage.find((it) => it.root.kind === "reduce")?.root;
  if (root.kind !== "reduce" || other?.kind !== "reduce") return true;
  return root.running === other.running && JSON.stringify(root.spans) === JSON.stringify(other.spans);
}
