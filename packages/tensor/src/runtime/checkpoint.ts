import type { Checkpoint } from "@weft/core/internal";
import { openBlock } from "./block.ts";
import { TensorObject } from "./tensor.ts";

function checkpoint(): Checkpoint {
  const block = openBlock();
  const { session } = block.trace;
  const { nodeCount, refusal, needed, steering } = session;
  const [length, createdCount] = [block.nodes.length, session.created.size];
  const assigned = new Map(block.assigned);
  const values = [...assigned.keys(), ...session.created.keys()].map(
    (variable) => [variable, variable.current] as const,
  );
  return {
    emitted: () => session.nodeCount - nodeCount,
    rewind() {
      block.rollBack();
      for (const [variable, before] of assigned) block.assigned.set(variable, before);
      for (const [variable, value] of values) variable.current = value;
      for (const made of [...session.created.keys()].slice(createdCount)) session.created.delete(made);
      block.nodes.length = length;
      Object.assign(session, { nodeCount, refusal, needed, steering });
    },
  };
}

/** The part of a tracer that lets the converter try a loop as one node, and take that back to unroll it. */
export const REWINDING = { subject: new TensorObject({ dtype: "bool", shape: [] }), checkpoint };
