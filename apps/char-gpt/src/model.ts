// A transformer that knows only how far apart two characters are, and not where they stand. So its window can
// slide, and it can write for longer than it has ever read.
import {
  arange,
  attention,
  dynamicUpdateSlice,
  Embedding,
  expandDims,
  gelu,
  LayerNorm,
  Linear,
  Module,
  type Operand,
  reshape,
  split,
  take,
  tensor,
  type Tensor,
  transpose,
  variable,
  type Variable,
  where,
  zeros,
} from "@weft/sdk";

export interface Size {
  readonly layers: number;
  readonly width: number;
  /** How many characters attention can see, the current one included. */
  readonly context: number;
}

export const HEADS = 4;

/** One block's last keys and values, as `[1, heads, context, features]`. Position p is in slot p % context. */
export interface Cache {
  keys: Tensor;
  values: Tensor;
}

class Block extends Module {
  readonly attentionNorm: LayerNorm;
  readonly qkv: Linear;
  readonly mix: Linear;
  /** Added to a head's score of a key, by its distance. */
  readonly nearness: Variable;
  readonly mlpNorm: LayerNorm;
  readonly expand: Linear;
  readonly contract: Linear;

  constructor({ width, context }: Size) {
    super();
    this.attentionNorm = new LayerNorm(width);
    this.qkv = new Linear(width, 3 * width);
    this.mix = new Linear(width, width);
    this.nearness = variable(-arange(context) / 4 ** expandDims(arange(HEADS), 1));
    this.mlpNorm = new LayerNorm(width);
    this.expand = new Linear(width, 4 * width);
    this.contract = new Linear(4 * width, width);
  }

  /** `distances` is `[queries, keys]`, and negative where a key is hidden. */
  forward(x: Tensor, distances: Operand, remember?: (keys: Tensor, values: Tensor) => Cache): Tensor {
    const [batch, length] = x.shape;
    const [queries, ...fresh] = split(this.qkv.forward(this.attentionNorm.forward(x)), 3, { axis: -1 }).map(
      (part) => transpose(reshape(part, [batch, length, HEADS, -1]), [0, 2, 1, 3]),
    );
    const { keys, values } = remember?.(fresh[0], fresh[1]) ?? { keys: fresh[0], values: fresh[1] };
    const mask = where(distances >= 0, take(this.nearness, Math.max(distances, 0), { axis: 1 }), -Infinity);
    const mixed = transpose(attention(queries, keys, values, { mask }), [0, 2, 1, 3]);
    const y = x + this.mix.forward(reshape(mixed, x.shape));
    const hidden = gelu(this.expand.forward(this.mlpNorm.forward(y)), { approximate: true });
    return tensor(y + this.contract.forward(hidden));
  }
}

export class CharGpt extends Module {
  readonly size: Size;
  readonly embedding: Embedding;
  readonly blocks: Block[];
  readonly norm: LayerNorm;
  readonly head: Linear;

  constructor(characters: number, size: Size) {
    super();
    this.size = size;
    this.embedding = new Embedding(characters, size.width);
    this.blocks = Array.from({ length: size.layers }, () => new Block(size));
    this.norm = new LayerNorm(size.width);
    this.head = new Linear(size.width, characters);
  }

  /** From `[batch, length]` characters to the logits of the one after each. */
  forward(characters: Tensor): Tensor {
    const positions = arange(characters.shape[1], { dtype: "int32" });
    let x = this.embedding.forward(characters);
    for (const block of this.blocks) x = block.forward(x, expandDims(positions, 1) - positions);
    return this.head.forward(this.norm.forward(x));
  }

  emptyCaches(): Cache[] {
    const empty = zeros([1, HEADS, this.size.context, this.size.width / HEADS]);
    return this.blocks.map(() => ({ keys: empty, values: empty }));
  }

  /** The logits after one more character, which it adds to the caches. */
  advance(character: Operand, position: number, caches: Cache[]): Tensor {
    const { context } = this.size;
    const ago = (position + context - arange(context, { dtype: "int32" })) % context;
    const distances = expandDims(where(ago <= position, ago, -1), 0);
    let x = this.embedding.forward(reshape(character, [1, 1]));
    for (const [at, block] of this.blocks.entries()) {
      const cache = caches[at];
      x = block.forward(x, distances, (keys, values) => {
        cache.keys = dynamicUpdateSlice(cache.keys, keys, position % context, { axis: 2 });
        cache.values = dynamicUpdateSlice(cache.values, values, position % context, { axis: 2 });
        return cache;
      });
    }
    return reshape(this.head.forward(this.norm.forward(x)), [-1]);
  }
}
