// Importing the ops registers them.
import "./ops/choices.ts";
import "./ops/images.ts";
import "./ops/keys.ts";
import "./ops/lookup.ts";
import "./ops/shapes.ts";
import "./ops/text.ts";
import "./ops/values.ts";

export { ImageError } from "../images/errors.ts";
export { type ExamplePlace, preprocess, type PreprocessOptions, type Preprocessor } from "./chain.ts";
export type { Example } from "./example.ts";
export {
  type KeyedOpOptions,
  type OpContext,
  type PreprocessOp,
  registerKeyedOp,
  type ValueOp,
} from "./op.ts";
export { type Tokenizer, tokenizer } from "./tokenizers.ts";
