import { ACTIVATION } from "./activations.ts";
import { CONVOLUTION } from "./convolution.ts";
import { CREATION } from "./creation.ts";
import { DETECTION } from "./detection.ts";
import { ELEMENTWISE } from "./elementwise.ts";
import { INDEXING } from "./indexing.ts";
import { LOSSES } from "./losses.ts";
import { NORMALIZATION } from "./normalization.ts";
import "./numpy.ts";
import { POOLING } from "./pooling.ts";
import { PRODUCTS } from "./products.ts";
import { RECURRENT } from "./recurrent.ts";
import { REDUCTION } from "./reductions.ts";
import { RESHAPING } from "./reshaping.ts";
import { SLICING } from "./slicing.ts";

const LAYERS: typeof ACTIVATION &
  typeof CONVOLUTION &
  typeof NORMALIZATION &
  typeof POOLING &
  typeof PRODUCTS &
  typeof RECURRENT &
  typeof LOSSES &
  typeof DETECTION = {
  ...{ ...ACTIVATION, ...CONVOLUTION, ...NORMALIZATION, ...POOLING },
  ...{ ...PRODUCTS, ...RECURRENT, ...LOSSES, ...DETECTION },
};

/** The standard operators, by MXNet's names and with MXNet's options. Each makes a node of a symbol. */
export const sym: typeof LAYERS &
  typeof CREATION &
  typeof ELEMENTWISE &
  typeof INDEXING &
  typeof REDUCTION &
  typeof RESHAPING &
  typeof SLICING = {
  ...{ ...LAYERS, ...CREATION, ...ELEMENTWISE, ...INDEXING },
  ...{ ...REDUCTION, ...RESHAPING, ...SLICING },
};
