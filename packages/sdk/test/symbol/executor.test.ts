import { spawnSync } from "node:child_process";
import { Worker } from "node:worker_threads";
import { initializeParams, sym } from "@weft/mxnet";
import * as weft from "@weft/sdk";
import { grad, jit, ones, sgd, sigmoid, sum, tensor, useBackend, vmap } from "@weft/sdk";
import { asSymbol, fromJSON, group, option, registerOperator, variable } from "@weft/symbol";
import { beforeAll, describe, expect, test, vi } from "vitest";

beforeAll(() => useBackend("reference"));

const [x, w] = [variable("x"), variable("w")];
const mlp = sym.SoftmaxOutput(
  sym.FullyConnected(sym.BatchNorm(sym.FullyConnected(x, { name: "fc1", num_hidden: 8 }), { name: "bn" }), {
    name: "fc2",
    num_hidden: 2,
  }),
  { name: "softmax" },
);

describe("inference", () => {
  test("from the data to the weights, states and labels", () => {
    expect(mlp.inferShape({ x: [5, 3, 2] })).toEqual({
      args: {
        ...{ x: [5, 3, 2], fc1_weight: [8, 6], fc1_bias: [8], bn_gamma: [8], bn_beta: [8] },
        ...{ fc2_weight: [2, 8], fc2_bias: [2], softmax_label: [5] },
      },
      aux: { bn_moving_mean: [8], bn_moving_var: [8] },
      outputs: [[5, 2]],
    });
    expect(mlp.listLabels()).toEqual(["softmax_label"]);
  });

  test("partly, with sizes that are not known", () => {
    const { args, outputs } = mlp.inferShape({}, { partial: true });
    expect([args.x, args.fc1_weight, args.fc2_weight, outputs[0]]).toEqual([
      undefined,
      [8, -1],
      [2, 8],
      [-1, 2],
    ]);
    expect(() => mlp.inferShape({})).toThrow(/do not settle those of x, fc1_weight \[8, \?\]/);
  });

  test.each([
    ["slice", sym.slice(x, { begin: [null, 0], end: [null, 10] })],
    ["slice_axis", sym.slice_axis(x, { axis: 1, begin: 0, end: 10 })],
    ["split", sym.SliceChannel(x, { num_outputs: 2 })[0]],
  ])("an unknown batch of 20 columns has 10 after %s", (_, sliced) => {
    expect(sliced.inferShape({ x: [-1, 20] }, { partial: true }).outputs).toEqual([[-1, 10]]);
  });

  test("backwards, from a sum to a state of zeros", () => {
    const state = sym.FullyConnected(sym._zeros({ shape: [0, 3] }), { name: "h", num_hidden: 2 });
    const net = sym.elemwise_add(sym.relu(state), sym.elemwise_mul(x, sym.exp(w)));
    expect(net.inferShape({ x: [4, 2] }).args.w).toEqual([4, 2]);
    expect(net.bind(initializeParams(net, { x: [4, 2] })).forward({ x: ones([4, 2]) })[0].shape).toEqual([
      4, 2,
    ]);
  });

  test("to the weights of a layer whose data is known only from its output", () => {
    const net = sym.elemwise_add(sym.BatchNorm(x, { name: "bn" }), w);
    expect(net.inferShape({ w: [2, 3] }).aux.bn_moving_var).toEqual([3]);
  });

  test("the declared shapes of one variable add up, and must agree", () => {
    const twice = (...shapes) => group(shapes.map((shape) => variable("v", { shape })));
    expect(twice([2, -1], [-1, 3]).inferShape().args.v).toEqual([2, 3]);
    expect(() => twice([2], [3]).inferShape()).toThrow('"v" is declared with the shapes [2] and [3]');
  });

  test("a split into one part, or a group of one, has outputs where a single symbol has rows", () => {
    const split = sym.SliceChannel(x, { num_outputs: 1 });
    for (const parts of [split, split.compose(w).compose(x), split.withAttrs({ a: "b" }), group([x])]) {
      const [first] = parts;
      const outputs = group([first, parts[0], first[0]]).inferShape({ x: [2, 3] }).outputs;
      expect([parts.length, ...outputs]).toEqual([1, [2, 3], [2, 3], [3]]);
    }
  });

  test("dtypes", () => {
    const { args, aux, outputs } = mlp.inferDType({ x: "float64" });
    expect([args.fc2_bias, args.softmax_label, aux.bn_moving_var, outputs[0]]).toEqual([
      "float64",
      "float32",
      "float64",
      "float64",
    ]);
    expect(mlp.inferDType({}, { partial: true }).outputs).toEqual([undefined]);
    const mixed = group([x * 2, x * 0.5, x > 1, sym.Cast(x, { dtype: "uint8" })]);
    expect(mixed.inferDType({ x: "int32" }).outputs).toEqual(["int32", "float32", "bool", "uint8"]);
  });

  test("errors name the node", () => {
    const message =
      /In node "fc2" \(FullyConnected\): its input weight, "fc2_weight", has the shape \[2, 9\].*must be \[2, 8\]/;
    expect(() => mlp.inferShape({ x: [5, 3], fc2_weight: [2, 9] })).toThrow(message);
    const params = { ...initializeParams(mlp, { x: [5, 3] }), fc2_weight: ones([2, 9]) };
    expect(() => mlp.bind(params).forward({ x: ones([5, 3]) })).toThrow(message);
    expect(() => mlp.inferDType({ x: "float64", fc2_bias: "float32" })).toThrow(
      /In node "fc2".*float32, but must be float64/,
    );
    expect(() => mlp.inferShape({ data: [1] })).toThrow(/no argument "data"/);
  });

  test("the list of nodes has shapes and costs", () => {
    expect(mlp.listNodes({ x: [5, 3] })[3]).toMatchObject({
      ...{ name: "fc1", op: "FullyConnected", options: { num_hidden: "8" }, flops: 5 * 8 * 7 },
      outputs: [{ name: "fc1_output", shape: [5, 8], dtype: "float32" }],
    });
  });
});

describe("an executor", () => {
  const net = group([x * w, x + w]);
  const values = { x: tensor([1, 2]), w: tensor([3, 4]) };

  test("writes, adds or skips each gradient, weighted by those of the outputs", () => {
    const executor = net.bind(values, { gradients: { x: "add", w: "write" } });
    executor.forward();
    executor.backward();
    const gradients = executor.backward([tensor([10, 100]), null]);
    expect([gradients.x.toArray(), gradients.w.toArray()]).toEqual([
      [34, 405],
      [10, 200],
    ]);
    executor.zeroGradients();
    expect(executor.forwardBackward().gradients.x.toArray()).toEqual([4, 5]);
  });

  test("goes back through the values and the random draws of its forward pass", () => {
    const scale = weft.variable(ones([200]));
    const executor = asSymbol(sym.Dropout(x) * w).bind({ w: scale });
    const [output] = executor.forward({ x: ones([200]) }, { training: true });
    scale.assign(7);
    weft.rand([3]);
    const state = weft.getRandomState();
    expect(executor.backward().x.toArray()).toEqual(output.toArray());
    expect(weft.getRandomState()).toEqual(state);
    expect(new Set(output.toArray())).toEqual(new Set([0, 2]));
    expect(
      executor
        .forward({ x: ones([200]) }, { training: true })[0]
        .toArray()
        .map(Boolean),
    ).not.toEqual(output.toArray().map(Boolean));
    expect(new Set(executor.forward({ x: ones([200]) })[0].toArray())).toEqual(new Set([7]));
  });

  test("updates its states once in each training pass, and only then", () => {
    const norm = sym.BatchNorm(x, { name: "bn", momentum: 0.5 });
    const params = initializeParams(norm, { x: [2, 1] });
    const executor = norm.bind(params);
    const data = { x: tensor([[2], [6]]) };
    const states = () => [executor.params.bn_moving_mean.item(), executor.params.bn_moving_var.item()];
    executor.forward(data);
    expect(states()).toEqual([0, 1]);
    executor.forward(data, { training: true });
    executor.backward();
    expect(states()).toEqual([2, 2.5]);
    executor.forwardBackward(data, { training: true });
    expect(states()).toEqual([3, 3.25]);
    jit((x) => executor.forward({ x }, { training: true }))(data.x);
    expect(states()).toEqual([3.5, 3.625]);
    expect(params.bn_moving_mean.item()).toBe(0);
  });

  test("runs under jit, grad and vmap, and trains with an optimiser", () => {
    const executor = asSymbol(x * x * w).bind({ w: tensor(3) });
    const f = (x) => executor.forward({ x })[0];
    expect(jit(vmap(grad(f)))(tensor([1, 2])).toArray()).toEqual([6, 12]);
    expect(jit(grad((w) => sum(net.bind({ w }).forward({ x: values.x })[0])))(values.w).toArray()).toEqual([
      1, 2,
    ]);

    const params = Object.fromEntries(
      Object.entries(initializeParams(mlp, { x: [4, 1] })).map(([name, value]) => [
        name,
        weft.variable(value),
      ]),
    );
    const model = mlp.bind(params);
    const batch = { x: tensor([[-2], [-1], [1], [2]]), softmax_label: tensor([0, 0, 1, 1]) };
    const optimizer = sgd({ lr: 0.1 });
    const weights = mlp.listArguments().flatMap((name) => params[name] ?? []);
    const step = jit((batch) => optimizer.minimize(() => model.loss(batch, { training: true }), weights));
    for (let count = 0; count < 30; count++) step(batch);
    expect(weft.argmax(model.forward({ x: batch.x })[0], { axis: 1 }).toArray()).toEqual([0, 0, 1, 1]);
  });

  test.each([
    [() => net.bind({ w: values.w }).forward(), /no value for x/],
    [() => net.bind(values).forward({ y: values.x }), /no argument "y"[^]*x, w/],
    [() => net.bind({ x: [1, 2] }), /x is an array/],
    [() => net.bind(values, { grads: "add" }), /no option "grads"/],
    [() => net.bind(values, { gradients: { x: "sum" } }), /request is "sum"/],
    [
      () => mlp.bind(initializeParams(mlp, { x: [1, 1] })).forward({ x: ones([1, 1], { dtype: "uint8" }) }),
      /"fc1".*must be uint8/,
    ],
    [() => net.bind(values).backward(), /no forward pass/],
    [() => net.bind(values).loss(), /no loss layer/],
    [
      () => net.bind(values).forwardBackward({}, { outputGradients: [ones([3]), null] }),
      /shape \[3\], and that output \[2\]/,
    ],
    [
      () => net.bind(values).forwardBackward({}, { outputGradients: [ones([2])] }),
      /needs 2 output gradients/,
    ],
    [
      () => mlp.bind(initializeParams(mlp, { x: [1, 1] })).forwardBackward({ x: ones([1, 1]) }),
      /no value for softmax_label/,
    ],
  ])("refuses misuse %#", (call, message) => expect(call).toThrow(message));

  test("frees its programs when it is disposed, and leaves its tensors", () => {
    const dispose = vi.spyOn(weft.currentBackend(), "dispose");
    const executor = net.bind(values);
    const [output] = executor.forward();
    executor.backward();
    executor.dispose();
    executor.dispose();
    expect(dispose.mock.calls.map(([resource]) => "run" in resource)).toEqual([true, true]);
    dispose.mockRestore();
    expect([output.toArray(), values.x.toArray()]).toEqual([
      [3, 8],
      [1, 2],
    ]);
    expect(() => executor.forward()).toThrow(/disposed/);
  });

  test("frees them when it is collected", () => {
    const program = `
      import { currentBackend, tensor } from "@weft/sdk";
      import { sym } from "@weft/mxnet";
      import { variable } from "@weft/symbol";
      let freed = 0;
      currentBackend().dispose = () => freed++;
      (() => sym.relu(variable("x")).bind().forward({ x: tensor([1]) }))();
      for (let turn = 0; turn < 50 && freed === 0; turn++) await new Promise((done) => setTimeout(done, 10, gc()));
      console.log(freed);`;
    const env = { ...process.env, WEFT_BACKEND: "reference" };
    const run = spawnSync(process.execPath, ["--expose-gc", "--input-type=module", "-e", program], {
      encoding: "utf8",
      env,
    });
    expect(run.stdout, run.stderr).toBe("1\n");
  });
});

describe("a tensor function as an operator", () => {
  test("gets its shapes, dtypes and gradient from a trace, branches included", () => {
    const gate = registerOperator("Gate", (a, b) =>
      sum(a) > 0 ? weft.concat([a * sigmoid(b), b]) : weft.concat([a, a]),
    );
    const net = fromJSON(
      sym.FullyConnected(gate(x, w), { name: "fc", num_hidden: 1, flatten: false }).toJSON(),
    );
    const shapes = { x: [2], w: [2] };
    expect(net.inferShape(shapes).args.fc_weight).toEqual([1, 4]);
    expect(net.inferDType({ x: "float64" }, { shapes }).args.fc_bias).toBe("float64");
    const executor = net.bind({ fc_weight: ones([1, 4]), fc_bias: ones([1]), w: tensor([0, 0]) });
    expect(executor.forwardBackward({ x: tensor([4, 8]) }).gradients.w.toArray()).toEqual([2, 3]);
    expect(executor.forward({ x: tensor([-4, 1]) })[0].toArray()).toEqual([-5]);
  });

  test("can have options, and sees outside state change", () => {
    const config = { offset: 1 };
    const scale = registerOperator({
      name: "Scale",
      inputs: ["data"],
      options: { by: option.number().or(2) },
      compute: ([data], { by }) => data * by + config.offset,
    });
    const executor = scale(x, { by: 5 }).bind({ x: tensor(2) });
    expect(executor.forward()[0].item()).toBe(11);
    config.offset = 2;
    expect(executor.forward()[0].item()).toBe(12);
  });
});

test("a symbol crosses to a worker thread and back", async () => {
  const program = `
    const { parentPort, workerData } = require("node:worker_threads");
    import("@weft/mxnet").then(() => import("@weft/symbol")).then(({ fromJSON }) => {
      const symbol = fromJSON(workerData);
      parentPort.postMessage([symbol.toJSON(), symbol.inferShape({ x: [5, 3] })]);
    });`;
  const worker = new Worker(program, { eval: true, workerData: mlp.toJSON(), execArgv: [] });
  const answer = await new Promise((resolve, reject) =>
    worker.once("message", resolve).once("error", reject),
  );
  await worker.terminate();
  expect(answer).toEqual([mlp.toJSON(), mlp.inferShape({ x: [5, 3] })]);
});
