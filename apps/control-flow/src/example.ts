import type { Operand } from "@weft/sdk";

/** Makes a program's data and weights, and gives the program: a plain function, to call as it is or under `jit`. */
export type Example = () => () => Operand;
