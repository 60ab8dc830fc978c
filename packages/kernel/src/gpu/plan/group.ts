// A group is one dispatch. As on a processor, its work falls into blocks, and it runs its stages on one block
// after another: here a workgroup takes the blocks, and hands values from stage to stage in its shared memory.
// What is made element by element from a stage's sums is finished in the registers that hold them.
import type { Fusion } from "../../fusion/group.ts";
import type { Pass, Work } from "../../fusion/work.ts";
import { gcd } from "../../indexing/divisors.ts";
import { isPointwise, isScalar, type Term, type TermOf } from "../../terms/term.ts";
import { type GpuTarget, QUAD, WORD_BYTES } from "../target.ts";

export interface Stage {
  /** They sweep one domain. */
  readonly passes: Pass[];
  /** Pointwise roots over the results of its reductions, or of its product. */
  readonly finish: Pass[];
}

interface Seat {
  readonly stage: number;
  /** Whether its value is known only once the stage's sums are. */
  readonly isFinal: boolean;
}

export interface Neighbourhood {
  readonly target: GpuTarget;
  /** The roots that read each root, and the roots that are stored whoever reads them. */
  readonly readers: ReadonlyMap<Term, readonly Term[]>;
  readonly pinned: ReadonlySet<Term>;
}

const LARGEST_STAGE = 96;
const MOST_STAGES = 12;
/** One workgroup gets through this many elements sooner than another dispatch would start. */
const SMALL_BLOCK = 4096;
/** With enough blocks to fill the device, they may be larger. */
const MANY_BLOCKS = 64;
const LARGE_BLOCK = 2 ** 16;

export class GridGroup implements Fusion {
  readonly kind = "group";
  readonly works: Work[] = [];
  readonly stages: Stage[] = [];
  /** It counts only where there are several stages. */
  blocks = 0;
  cost = 0;
  readonly #seats = new Map<Term, Seat>();
  /** The roots that a later stage reads. */
  readonly handed = new Set<Term>();
  readonly #around: Neighbourhood;

  constructor(first: Work, around: Neighbourhood) {
    this.#around = around;
    this.add(first);
  }

  accepts(work: Work): boolean {
    const [{ root: first }] = this.works;
    const isProduct = first.kind === "product" && !first.length;
    if (!isSweep(work) || !(isProduct || isSweep(this.works[0]))) return false;
    if (this.bindingsWith(work) > this.#around.target.bindings) return false;
    const seat = this.#seatFor(work);
    if (isProduct) return seat.isFinal;
    if (seat.stage === 0 && this.stages.length === 1) return true;
    if (seat.stage >= MOST_STAGES) return false;

    const blocks = this.#blocksWith(work);
    const all = [...this.works, work];
    const widest = Math.max(...all.map(({ passes: [{ domain }] }) => domain.size)) / blocks;
    if (widest > (blocks >= MANY_BLOCKS ? LARGE_BLOCK : SMALL_BLOCK)) return false;
    const handed = new Set([...this.handed, ...this.#handedTo(work, seat)]);
    const roots = all.map(({ root }) => root);
    return sharedBytesFor(handed, roots, blocks, this.#around.target) <= this.#around.target.sharedBytes;
  }

  add(work: Work): void {
    const seat = this.works.length === 0 ? { stage: 0, isFinal: false } : this.#seatFor(work);
    const stage = (this.stages[seat.stage] ??= { passes: [], finish: [] });
    (seat.isFinal ? stage.finish : stage.passes).push(...work.passes);
    this.blocks = this.#blocksWith(work);
    for (const source of this.#handedTo(work, seat)) this.handed.add(source);
    this.#seats.set(work.root, { ...seat, isFinal: seat.isFinal || !isPointwise(work.root) });
    this.works.push(work);
    this.cost += work.cost;
  }

  /** Only the invocation that writes an element may read it, and before it writes. */
  canOverwrite(old: Term, written: Term): boolean {
    if (written.kind === "update") return written.base === old && !this.works[0].reads.has(old);
    const seat = this.#seats.get(written);
    if (!seat || !isPointwise(written) || written.length) return false;
    return this.works.every(({ root, reads }) => {
      const [reading, reader] = [reads.get(old), this.#seats.get(root)];
      if (!reading) return true;
      const isFinal = reader?.isFinal && isPointwise(root);
      return reading.aligned && reader?.stage === seat.stage && isFinal === seat.isFinal;
    });
  }

  /** The most buffers that its shader binds. All scalars are in one. */
  bindingsWith(...more: Work[]): number {
    const { readers, pinned } = this.#around;
    const works = [...this.works, ...more];
    const own = new Set(works.map(({ root }) => root));
    const leaves = (term: Term): boolean =>
      !own.has(term) || pinned.has(term) || (readers.get(term) ?? []).some((reader) => !own.has(reader));
    const touched = new Set(works.flatMap(({ root, reads }) => [root, ...reads.keys()]));
    return 1 + [...touched].filter((term) => !isScalar(term) && leaves(term)).length;
  }

  #seatFor({ root, reads, passes: [pass] }: Work): Seat {
    const inner = [...reads].flatMap(([source, { aligned }]) => {
      const seat = this.#seats.get(source);
      return seat ? [{ ...seat, aligned }] : [];
    });
    const last = Math.max(-1, ...inner.map(({ stage }) => stage));
    const nearest = inner.filter(({ stage }) => stage === last);
    if (last >= 0 && nearest.every(({ aligned }) => aligned)) {
      const { passes, finish } = this.stages[last];
      if (nearest.every(({ isFinal }) => isFinal) && isPointwise(root) && hasRoom(pass, finish))
        return { stage: last, isFinal: true };
      if (nearest.every(({ isFinal }) => !isFinal) && this.#fits(pass, passes))
        return { stage: last, isFinal: false };
    }
    let stage = last + 1;
    while (stage < this.stages.length && !this.#fits(pass, this.stages[stage].passes)) stage++;
    return { stage, isFinal: false };
  }

  #fits(pass: Pass, passes: readonly Pass[]): boolean {
    if (pass.domain.size !== passes[0].domain.size || !hasRoom(pass, passes)) return false;
    const others = reductionsOf(passes);
    if (pass.root.kind !== "reduce" || others.length === 0) return true;
    const { sharedBytes, invocations } = this.#around.target;
    const haveRoom = (others.length + 1) * invocations * QUAD * WORD_BYTES <= sharedBytes;
    return haveRoom && JSON.stringify(pass.root.spans) === JSON.stringify(others[0].spans);
  }

  #handedTo({ reads }: Work, { stage }: Seat): Term[] {
    return [...reads.keys()].filter((source) => (this.#seats.get(source)?.stage ?? stage) < stage);
  }

  #blocksWith({ root, reads }: Work): number {
    const [outer] = root.kind === "reduce" ? root.spans : [{ size: root.size, reduced: false }];
    let blocks = gcd(this.blocks, outer.reduced ? 1 : outer.size);
    for (const [source, reading] of reads) if (this.#seats.has(source)) blocks = gcd(blocks, reading.blocks);
    return blocks;
  }
}

export function reductionsOf(passes: readonly Pass[]): TermOf<"reduce">[] {
  return passes.flatMap(({ root }) => (root.kind === "reduce" ? [root] : []));
}

/** What one of `blocks` workgroups needs: its share of what is handed on, and a partial result for each invocation. */
export function sharedBytesFor(
  handed: ReadonlySet<Term>,
  roots: readonly Term[],
  blocks: number,
  { invocations }: GpuTarget,
): number {
  const shares = [...handed].reduce((sum, { size }) => sum + QUAD * Math.ceil(size / blocks / QUAD), 0);
  return (shares + roots.filter(({ kind }) => kind === "reduce").length * invocations) * WORD_BYTES;
}

/** Whether it is static, and either pointwise or a plain reduction. */
function isSweep({ root, passes }: Work): boolean {
  const isPlain = isPointwise(root) || (root.kind === "reduce" && !root.running);
  return isPlain && !root.length && !passes[0].domain.length;
}

function hasRoom(pass: Pass, passes: readonly Pass[]): boolean {
  return passes.reduce((sum, { terms }) => sum + terms.length, pass.terms.length) <= LARGEST_STAGE;
}
