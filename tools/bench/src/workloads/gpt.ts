import {
  Embedding,
  gelu,
  type Initializer,
  LayerNorm,
  Linear,
  Module,
  MultiHeadAttention,
  type Operand,
  type Tensor,
  variable,
  type Variable,
} from "@weft/sdk";
import type { Call } from "../timing.ts";
import { Source } from "./inputs.ts";
import { trainingCall } from "./training.ts";

const VOCABULARY = 65;
const CONTEXT = 64;
const WIDTH = 128;

class Block extends Module {
  readonly attentionNorm = new LayerNorm(WIDTH);
  readonly attention: MultiHeadAttention;
  readonly mlpNorm = new LayerNorm(WIDTH);
  readonly expand: Linear;
  readonly contract: Linear;

  constructor(init: Initializer) {
    super();
    this.attention = new MultiHeadAttention(WIDTH, { heads: 4, init });
    this.expand = new Linear(WIDTH, 4 * WIDTH, { init });
    this.contract = new Linear(4 * WIDTH, WIDTH, { init });
  }

  forward(x: Operand): Operand {
    x += this.attention.forward(this.attentionNorm.forward(x), { causal: true });
    const hidden = gelu(this.expand.forward(this.mlpNorm.forward(x)), { approximate: true });
    return x + this.contract.forward(hidden);
  }
}

class Transformer extends Module {
  readonly tokens: Embedding;
  readonly positions: Variable;
  readonly blocks: Block[];
  readonly finalNorm = new LayerNorm(WIDTH);
  readonly head: Linear;

  constructor(source: Source, blocks: number) {
    super();
    this.tokens = new Embedding(VOCABULARY, WIDTH, { init: (shape) => source.uniform(shape, 0.1) });
    this.positions = variable(source.uniform([CONTEXT, WIDTH], 0.1));
    this.blocks = Array.from({ length: blocks }, () => new Block(source.weights));
    this.head = new Linear(WIDTH, VOCABULARY, { init: source.weights });
  }

  forward(tokens: Tensor): Tensor {
    let x: Operand = this.tokens.forward(tokens) + this.positions;
    for (const block of this.blocks) x = block.forward(x);
    return this.head.forward(this.finalNorm.forward(x));
  }
}

/** A training step of some transformer blocks, on 16 sequences of 64 tokens. */
export function prepare(blocks = 4): Call {
  const source = new Source();
  const model = new Transformer(source, blocks);
  const batch = (): Tensor => source.labels([16, CONTEXT], VOCABULARY);
  return trainingCall(model, batch(), batch());
}
