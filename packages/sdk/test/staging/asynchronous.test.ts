// jit on a backend whose tensors can be read only by waiting.
import * as runtime from "@weft/autograph/runtime";
import { transform } from "@weft/autograph/transform";
import { ReferenceBackend } from "@weft/backend-kit";
import { type Backend, backend, BackendError } from "@weft/core";
import { jit, type Tensor, tensor, useBackend, variable } from "@weft/sdk";
import { beforeEach, describe, expect, test } from "vitest";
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

describe("host code takes a number that a trace has written for the tensor that it now is", () => {
  test.each([
    ["let n = 1", "n++", "n"],
    ["let n = 1; const bump = () => (n += 1)", "bump()", "n"],
    ["const s = { in: [{ n: 1 }] }", "s.in.forEach((one) => one.n++)", "s.in[0].n"],
    ["let last = { n: 1 }", "last = { n: x > 0 ? 2 : 3 }", "last.n"],
    ["const all = []", "all.push(x > 0 ? 2 : 3)", "all[0]"],
    [
      "class A { #n = 1; bump() { this.#n++ } get n() { return this.#n } } const a = new A()",
      "a.bump()",
      "a.n",
    ],
    ["class A { static n = 1; bump() { A.n++ } }", "new A().bump()", "A.n"],
    ["class A { n = 1; bump = () => this.n++ } const a = new A(), { bump } = a", "bump()", "a.n"],
  ])("%s; %s", async (state, change, read) => {
    const source = `function run() { ${state}; jit((x) => { ${change}; return x })(tensor(1)); return ${read} * 5 }`;
    const { code } = transform(source, { format: "script", runtime: "runtime", guards: true });
    const result = new Function("runtime", "jit", "tensor", `"use strict"; ${code}; return run()`)(
      runtime,
      jit,
      tensor,
    );
    expect([...(await result.data())]).toEqual([10]);
  });
});
