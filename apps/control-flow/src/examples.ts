import { beamSearch } from "./beam-search.ts";
import type { Example } from "./example.ts";
import { lbfgs } from "./lbfgs.ts";
import { maml } from "./maml.ts";
import { ode } from "./ode.ts";
import { rnn } from "./rnn.ts";
import { trainingLoop } from "./training-loop.ts";

export const EXAMPLES: Readonly<Record<string, Example>> = {
  rnn,
  "beam-search": beamSearch,
  lbfgs,
  maml,
  ode,
  "training-loop": trainingLoop,
};
