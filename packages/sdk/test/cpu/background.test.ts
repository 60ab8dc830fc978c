import { jit, matmul, ones, precompile, type Tensor, useBackend } from "@weft/sdk";
import { expect, test } from "vitest";

test("products compile in the background, also where their instructions are behind a flag", async () => {
  await useBackend("cpu");
  for (const size of [8, 9, 33]) {
    const square = jit((x: Tensor) => matmul(x, x));
    await precompile(square, [ones([size, size])]);
    expect(square(ones([size, size])).dataSync()[0]).toBe(size);
  }
});
