// The static memory plan: buffers that are never needed at the same time share their bytes.
import { bytesOf, type DType } from "@weft/core";
import type { Buffer, Statement } from "../loops/program.ts";
import { rewrite } from "../loops/rewrite.ts";

const ALIGNMENT = 64;

export interface Life {
  readonly buffer: Buffer;
  first: number;
  last: number;
  /** The loops around its first use, outermost first. */
  readonly loops: readonly Repetition[];
}

interface Repetition {
  readonly start: number;
  /** What it uses from before its start. */
  readonly outer: Set<Life>;
}

/** Hands out buffers, and gives them offsets once the code that uses them is known. */
export class Arena {
  readonly #bytes = new Map<Buffer, number>();

  constructor(readonly kind: "arena" | "scratch") {}

  buffer(name: string, dtype: DType, size: number): Buffer {
    const buffer: Buffer = { name, dtype, storage: { kind: this.kind, offset: 0 } };
    this.#bytes.set(buffer, Math.ceil((size * bytesOf(dtype)) / ALIGNMENT) * ALIGNMENT);
    return buffer;
  }

  /** The bytes of one of its buffers. */
  bytesOf(buffer: Buffer): number {
    return this.#bytes.get(buffer) ?? 0;
  }

  /** The statements with every buffer of this arena at its offset, and the bytes that they need. */
  pack(statements: readonly Statement[]): { statements: Statement[]; bytes: number } {
    const placed = new Map<Buffer, Buffer>();
    /** The ranges in use, by offset. */
    let taken: { start: number; end: number; last: number }[] = [];
    let bytes = 0;
    for (const { buffer, first, last } of this.lives(statements)) {
      const size = this.bytesOf(buffer);
      taken = taken.filter((range) => range.last >= first);
      // The tightest gap that is large enough, or else the end.
      const gaps = taken.map((range, at) => ({ at, room: range.start - (at > 0 ? taken[at - 1].end : 0) }));
      const at =
        gaps
          .filter(({ room }) => room >= size)
          .sort((a, b) => a.room - b.room)
          .at(0)?.at ?? taken.length;
      const start = at > 0 ? taken[at - 1].end : 0;
      taken.splice(at, 0, { start, end: start + size, last });
      bytes = Math.max(bytes, start + size);
      placed.set(buffer, { ...buffer, storage: { kind: this.kind, offset: start } });
    }
    return {
      statements: rewrite(statements, { variable: (it) => it, buffer: (it) => placed.get(it) ?? it }),
      bytes,
    };
  }

  /** From the first statement that names each buffer to the last, in the order of their beginnings. */
  lives(statements: readonly Statement[]): Life[] {
    const lives = new Map<Buffer, Life>();
    let now = 0;
    const loops: Repetition[] = [];
    const mention = (buffer: Buffer): Buffer => {
      if (!this.#bytes.has(buffer)) return buffer;
      const life = lives.get(buffer) ?? { buffer, first: now, last: now, loops: [...loops] };
      lives.set(buffer, life);
      life.last = now;
      // What a loop leaves behind, and what was written before it, must last through all its iterations.
      life.first = Math.min(
        life.first,
        life.loops.find((loop, depth) => loop !== loops[depth])?.start ?? now,
      );
      loops.find(({ start }) => start > life.first)?.outer.add(life);
      return buffer;
    };
    const walk = (block: readonly Statement[]): void => {
      for (const statement of block) {
        now++;
        if (statement.kind === "if") {
          rewrite([{ ...statement, whenTrue: [], whenFalse: [] }], { variable: (it) => it, buffer: mention });
          walk([...statement.whenTrue, ...statement.whenFalse]);
        } else if (statement.kind === "for" || statement.kind === "while") {
          loops.push({ start: now, outer: new Set() });
          walk(statement.body);
          loops.pop()?.outer.forEach((life) => (life.last = now));
        } else rewrite([statement], { variable: (it) => it, buffer: mention });
      }
    };
    walk(statements);
    return [...lives.values()].sort((a, b) => a.first - b.first);
  }
}
