// The reference interpreter against NumPy and PyTorch. record.py writes the expected values.
import { readFileSync } from "node:fs";
import { ARRAY_CLASS, type DType, formatType, type PureOperation } from "@weft/core";
import { expect, test } from "vitest";
import { ReferenceBackend } from "../src/index.ts";

interface Recorded {
  dtype: DType;
  shape: number[];
  data: number[];
}

const cases: { operation: PureOperation; inputs: Recorded[]; expected: Recorded }[] = JSON.parse(
  readFileSync(new URL("reference.expected.json", import.meta.url), "utf8"),
);

for (const { operation, inputs, expected } of cases) {
  test(`${JSON.stringify(operation)} of ${inputs.map(formatType).join(", ")}`, () => {
    const arrays = inputs.map((input) => ({ ...input, data: new ARRAY_CLASS[input.dtype](input.data) }));
    const { data } = new ReferenceBackend().apply(operation, arrays, expected);
    expect(data.length).toBe(expected.data.length);
    expected.data.map(Number).forEach((value, i) => {
      expect(Math.abs(data[i] - value)).toBeLessThanOrEqual(1e-15 * Math.abs(value));
    });
  });
}
