import { Runtime } from "@weft/backend-native/internal";
import { Logger } from "@weft/core";
import { expect, test } from "vitest";
import { KINDS, mistakeOf } from "./tiled-programs.ts";
import { need } from "./toolchains.ts";

const SEEDS = Array.from({ length: 8 * Number(process.env.WEFT_FUZZ ?? 1) }, (_, seed) => seed);
let runtime;

test.for(KINDS.flatMap((kind) => SEEDS.map((seed) => [kind, seed])))(
  "%s %i is right on another target",
  ([kind, seed], context) => {
    need(context, "gcc");
    expect(mistakeOf((runtime ??= new Runtime(new Logger())), kind, seed)).toBeUndefined();
  },
);
