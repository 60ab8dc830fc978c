// The lowering for hardware, on a simulated GPU that needs no driver. WEFT_FUZZ multiplies the number of random graphs.
import { testBackend } from "@weft/backend-kit/testing";
import { Backends, container } from "@weft/core/internal";
import { BARRIER, flattened, type Shader, type Statement } from "@weft/kernel/internal/gpu";
import { jit, type Operand, ones, softmax, type Tensor, tensor, useBackend } from "@weft/sdk";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { CASES, checkCase } from "./large-cases.ts";
import { StrictGpu } from "./strict/backend.ts";

const SCALE = Number(process.env.WEFT_FUZZ ?? 1);
const SLOW = /large tiles|convolution|many repeats|stable sort|more workgroups/;

const gpu = new StrictGpu();
container.resolve(Backends).register({ name: gpu.name, priority: -1000, create: () => gpu });
beforeEach(async () => void (await useBackend(gpu.name)));

/** Shows each shader to `see` before it runs, for the rest of the test. */
function watchShaders(see: (shader: Shader) => void) {
  const spy = vi.spyOn(gpu, "beforeDispatch").mockImplementation(see);
  onTestFinished(() => spy.mockRestore());
}

describe("conformance", () =>
  testBackend(() => gpu, {
    test,
    modes: ["compiled"],
    graphs: 10 * SCALE,
    only: SCALE > 1 ? /./ : /random/,
  }));

test.each(Object.entries(CASES).filter(([name]) => SCALE > 1 || !SLOW.test(name)))("%s", (_, large) =>
  checkCase(large),
);

test.each(Object.entries(CASES).filter(([name]) => /product/.test(name) && !SLOW.test(name)))(
  "with no fast shared memory, %s",
  (_, large) => {
    const { target } = gpu;
    gpu.target = { ...target, isSharingFast: false };
    onTestFinished(() => void (gpu.target = target));
    return checkCase(large);
  },
);

test("a loop that is known to be long is cut into dispatches that no watchdog would end", () => {
  const mix = (x: Operand) => {
    for (let i = 0; i < 600_000; i++) x = (x ^ i) + 1;
    return x;
  };
  let loops = 0;
  watchShaders(({ body }) => (loops += Number(flattened(body).some(({ kind }) => kind === "while"))));
  expect(jit(mix)(tensor(1, { dtype: "int32" })).item()).toBe(mix(1));
  expect(loops).toBe(2);
});

test("a missing barrier would be seen", () => {
  watchShaders(({ body }) => {
    const first = body.findIndex((it) => it.kind === "call" && it.kernel === BARRIER);
    (body as Statement[]).splice(first, 1);
  });
  expect(() => jit((x: Tensor) => softmax(x))(ones([8, 512]))).toThrow(/race/);
});
