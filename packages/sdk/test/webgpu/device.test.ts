// Sharing the device with TensorFlow.js, and what is said when the device lets us down.
import { execFileSync } from "node:child_process";
import * as tf from "@tensorflow/tfjs-core";
import { fromTfjs, gpuInfo, toTfjs } from "@weft/backend-webgpu";
import { ArgumentError, BackendError, DTypeError, OutOfMemoryError } from "@weft/core";
import {
  arange,
  cast,
  fromDeviceBuffer,
  jit,
  ones,
  profile,
  sum,
  tensor,
  toDeviceBuffer,
  useBackend,
  variable,
} from "@weft/sdk";
import { afterEach, expect, test, vi } from "vitest";
import { numbersIn } from "../capabilities/mocks.ts";
import { eachTestOn } from "./device.ts";

eachTestOn("webgpu");
afterEach(() => vi.restoreAllMocks());

const counting = (size: number, f: (at: number) => number) => Array.from({ length: size }, (_, at) => f(at));

/** For the next large buffers. A software driver would take the machine's memory before it said so itself. */
function feignOutOfMemory(times = 2) {
  const { device } = gpuInfo();
  const push = vi.spyOn(device, "pushErrorScope");
  const original = device.popErrorScope.bind(device);
  const pop = vi.spyOn(device, "popErrorScope").mockImplementation(() => {
    if (push.mock.lastCall?.[0] !== "out-of-memory") return original();
    if (--times === 0) pop.mockRestore();
    return original().then(() => ({ message: "" }) as GPUError);
  });
}

function bufferIn(t: tf.Tensor) {
  const { tensorMap } = tf.backend() as unknown as { tensorMap: WeakMap<object, { resource: GPUBuffer }> };
  return tensorMap.get(t.dataId)?.resource;
}

test("a tensor of TensorFlow.js comes over uncopied, before its work is submitted, and outlives its dispose", async () => {
  await tf.setBackend("webgpu");
  const theirs = tf.mul(tf.range(0, 2000), 3);
  const x = fromDeviceBuffer(fromTfjs(theirs));
  const buffer = bufferIn(theirs);
  theirs.dispose();
  // These would take the buffer, if it had gone back to the pool.
  await tf.add(tf.range(0, 2000), 1).data();
  expect(await numbersIn(x + 1)).toEqual(counting(2000, (at) => 3 * at + 1));
  const back = await toTfjs(toDeviceBuffer(x));
  expect(bufferIn(back)).toBe(buffer);
  expect(await numbersIn(fromDeviceBuffer(fromTfjs(tf.reshape(back, [2, 1000])))[1][0])).toEqual([3000]);
});

test("what TensorFlow.js was given keeps its value when the variable changes or is disposed", async () => {
  await tf.setBackend("webgpu");
  const w = variable(arange(2000));
  const double = jit(() => w.assign(w * 2));
  double();
  const theirs = await toTfjs(toDeviceBuffer(w));
  double();
  double();
  expect((await w.data())[5]).toBe(40);
  w.dispose();
  expect([...(await tf.add(theirs, 1).data())]).toEqual(counting(2000, (at) => 2 * at + 1));
  const mask = await toTfjs(toDeviceBuffer(tensor(arange(3) > 0)));
  expect([mask.dtype, ...(await mask.data())]).toEqual(["bool", 0, 1, 1]);
});

test("what cannot be shared is refused", async () => {
  await tf.setBackend("webgpu");
  await expect(toTfjs(toDeviceBuffer(cast(arange(3), "uint8")))).rejects.toThrow(DTypeError);
  await expect(toTfjs(arange(3))).rejects.toThrow(/toTfjs\(toDeviceBuffer\(x\)\)/);
  const gone = tf.ones([3]);
  gone.dispose();
  expect(() => fromTfjs(gone)).toThrow(ArgumentError);
  expect(() => fromTfjs(tf.tensor(["a"]))).toThrow(DTypeError);
  expect(() => fromDeviceBuffer(tensor(1))).toThrow(ArgumentError);
});

test("a read copies the elements once, into an array that is the reader's own", async () => {
  const [uploaded, computed] = [tensor([0, 1, 2]), cast(arange(3), "float32")];
  for (const x of [uploaded, computed]) {
    const [first, second] = await Promise.all([x.data(), x.data()]);
    first.fill(7);
    expect([...second, ...(await x.data()), second.buffer.byteLength]).toEqual([0, 1, 2, 0, 1, 2, 12]);
  }
  const slice = vi.spyOn(Object.getPrototypeOf(Float32Array.prototype) as Float32Array, "slice");
  await computed.data();
  expect(slice).not.toHaveBeenCalled();
});

test("float64 and a synchronous read say what to do instead", () => {
  expect(() => cast(arange(3), "float64")).toThrow(/webgpu backend has no float64.*\n.*device.test.ts/);
  expect(() => sum(arange(3)).item()).toThrow(/cannot be read without waiting.*\n.*\n.*await tensor.data/);
});

test("a profile is refused, of eager ops too", async () => {
  const x = ones([100]);
  for (const work of [() => sum(x), jit(() => sum(x))])
    await expect(profile(work)).rejects.toThrow("the webgpu backend does not time its kernels");
});

test("with no adapter, it says so", () => {
  const program = `
    globalThis.navigator ??= {};
    Object.defineProperty(navigator, "gpu", { value: { requestAdapter: async () => null } });
    await import("@weft/backend-webgpu");
    const { useBackend } = await import("@weft/sdk");
    await useBackend("webgpu").catch((error) => console.log(error.name, error.message));`;
  const options = { cwd: import.meta.dirname, encoding: "utf8" } as const;
  expect(execFileSync(process.execPath, ["--input-type=module", "--eval", program], options)).toMatch(
    /^BackendError The webgpu backend cannot start: There is no WebGPU adapter.*"cpu" backend/,
  );
});

test("running out of memory fails one call, and leaves the rest whole", async () => {
  const w = variable(arange(100));
  const grow = jit(() => (w.assign(w + 1), ones([3000, 100]) * w));
  await grow().data();
  feignOutOfMemory();
  const result = grow();
  await expect(result.data()).rejects.toThrow(OutOfMemoryError);
  await expect(result.data()).rejects.toThrow(/no room for 1200000 more bytes.*\n.*smaller batch/);
  expect([(await w.data())[5], (await grow().data())[5]]).toEqual([6, 7]);
});

test("idle buffers are given up before memory is said to have run out", async () => {
  const x = ones([300_008]);
  await x.data();
  x.dispose();
  const idleBytes = () => gpuInfo().pooledBytes - gpuInfo().usedBytes;
  expect(idleBytes()).toBeGreaterThan(2 ** 20);
  feignOutOfMemory(1);
  const y = ones([300_012]);
  expect((await sum(y).data())[0]).toBe(300_012);
  expect(idleBytes()).toBeLessThan(2 ** 20);
});

test("with no room to copy a variable that another tensor shares, both keep their value", async () => {
  const before = ones([300_004]);
  const w = variable(before);
  await before.data();
  const double = jit(() => w.assign(w * 2));
  feignOutOfMemory();
  double();
  await expect(w.data()).rejects.toThrow(OutOfMemoryError);
  double();
  double();
  expect([(await w.data())[9], (await before.data())[9]]).toEqual([4, 1]);
});

// It comes last, since nothing works after it.
test("a lost device is reported by reads and calls, and another backend takes over", async () => {
  const w = variable(sum(arange(100)));
  await w.data();
  const underWay = w.data();
  gpuInfo().device.destroy();
  await underWay.catch((error: unknown) => expect(error).toBeInstanceOf(BackendError));
  await expect(w.data()).rejects.toThrow(/device was lost.*\n.*load a checkpoint/);
  expect(() => sum(arange(100))).toThrow(/device was lost/);
  await useBackend("cpu");
  expect(sum(arange(100)).item()).toBe(4950);
});
