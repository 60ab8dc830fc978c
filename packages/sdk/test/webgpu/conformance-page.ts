// The page of browser.test.ts.
import { runConformance } from "@weft/backend-kit/testing";
import { gpuInfo } from "@weft/backend-webgpu";
import { adam, crossEntropy, jit, Linear, randint, randn, setSeed, useBackend } from "@weft/sdk";

async function losses(backend: string) {
  await useBackend("cpu");
  setSeed(1);
  const [model, x, labels] = [new Linear(8, 4), randn([16, 8]), randint([16], { max: 4 })];
  await useBackend(backend);
  const optimizer = adam({ lr: 0.1 });
  const step = jit(() => optimizer.minimize(() => crossEntropy(model.forward(x), labels), model));
  return Promise.all(Array.from({ length: 10 }, async () => (await step().data())[0]));
}

Object.assign(globalThis, {
  async examine(only: string, graphs: number) {
    const [cpu, webgpu] = [await losses("cpu"), await losses("webgpu")];
    const report = await runConformance("webgpu", { modes: ["compiled"], only: RegExp(only), graphs });
    return { ...report, cpu, webgpu, adapter: gpuInfo().adapter };
  },
});
