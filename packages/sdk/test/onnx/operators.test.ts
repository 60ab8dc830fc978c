// Every standard operator of a symbol, exported and run in ONNX Runtime, against its definition in plain JavaScript.
import { sym } from "@weft/mxnet";
import { exportOnnx } from "@weft/onnx";
import { useBackend } from "@weft/sdk";
import { variable } from "@weft/symbol";
import { beforeAll, expect, test } from "vitest";
import "../symbol/layer-cases.ts";
import { CASES } from "../symbol/operator-cases.ts";
import { distance, open } from "./runtime.ts";

beforeAll(() => useBackend("reference"));

test.each(CASES.filter(({ training }) => !training))(
  "$op $options",
  async ({ op, options, inputs, outputs }) => {
    const symbol = sym[op](...inputs.map((_, at) => variable(`in${at}`)), options);
    const model = await exportOnnx(
      symbol.bind(),
      Object.fromEntries(inputs.map(({ shape }, at) => [`in${at}`, shape])),
    );
    const results = await (await open(model))(...inputs.map(({ data }) => data));
    expect(results.map(({ shape }) => shape)).toEqual(outputs.map(({ shape }) => shape));
    results.forEach(({ data }, at) => expect(distance(data, outputs[at].data)).toBeLessThan(1e-4));
  },
);
