// jit on a backend whose tensors can be read only by waiting.
import { ReferenceBackend } from "@weft/backend-kit";
import { type Backend, backend, BackendError } from "@weft/core";
import { jit, type Tensor, tensor, useBackend, variable } from "@weft/sdk";
import { beforeEach, expect, test } from "vitest";
import { watchGraphs } from "./watch.ts";

const inner: Backend = new ReferenceBackend();

@backend({ name: "distant", priority: -1000 })
// eslint-disable-next-line @typescript-eslint/no-unused-vars
class Distant implements Backend {
  readonly capabilities = { ...inner.capabilities, synchronous: false };
  start = async () => {};
  upload = inner.upload.bind(inner);
  compile = inner.compile.bind(inner);
  dispose = inner.dispose.bind(inner);
  read: Backend["read"] = async (buffer) => inner.read(buffer);
}

beforeEach(() => useBackend("distant"));

test("a result is read by waiting, and says so otherwise", async () => {
  const result = jit((x: Tensor) => (x > 0 ? x * 2 : 0))(tensor(4));
  expect([...(await result.data())]).toEqual([8]);
  expect(() => result.item()).toThrow(BackendError);
});

test("variables and counters stay on the device from call to call", async () => {
  const graphs = watchGraphs();
  const w = variable(0);
  const state = { step: 0 };
  const step = jit((scale: number) => w.assign(w + ++state.step * scale));
  for (const scale of [1, 10, 100]) step(scale);
  expect([...(await w.data())]).toEqual([321]);
  expect([...(await (state.step as Tensor).data())]).toEqual([3]);
  expect(graphs).toHaveLength(1);
});
