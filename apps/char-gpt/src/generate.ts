import { categorical, jit, type Operand, stack, type Tensor, topK } from "@weft/sdk";
import type { CharGpt } from "./model.ts";

export interface Sampling {
  /** The most characters to write. */
  readonly length: number;
  readonly topK: number;
  readonly temperature: number;
  /** The character that ends the text, once it is half as long as it may be. -1 for none. */
  readonly stop: number;
}

/** The characters that follow a prompt. Reading it, sampling and stopping are one compiled loop. */
export const generate = jit((model: CharGpt, prompt: Tensor, sampling: Sampling) => {
  const caches = model.emptyCaches();
  const written: Operand[] = [];
  let character = prompt[0];
  for (let position = 0; written.length < sampling.length; position++) {
    const logits = model.advance(character, position, caches);
    if (position + 1 < prompt.length) {
      character = prompt[position + 1];
      continue;
    }
    const { values, indices } = topK(logits, sampling.topK);
    character = indices[categorical(values / sampling.temperature)];
    written.push(character);
    if (character === sampling.stop && 2 * written.length >= sampling.length) break;
  }
  return stack(written);
});
