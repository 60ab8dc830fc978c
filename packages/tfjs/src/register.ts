// Registers the backend and its kernels. A kernel runs at once, or is recorded if a trace is on.
import * as tf from "@tensorflow/tfjs-core";
import type { Tensor } from "@weft/tensor";
import { primitives as p } from "@weft/tensor/internal";
import { BACKEND_NAME, WeftBackend } from "./backend/backend.ts";
import { Cell, isNumeric } from "./backend/cell.ts";
import { draw } from "./backend/drawing.ts";
import { forward, FORWARDED } from "./backend/forwarding.ts";
import { onScalars } from "./backend/scalars.ts";
import { FORMULAS, IGNORE_VALUES, type Kernel, KERNELS, VIEWS } from "./kernels/index.ts";
import { installHooks } from "./tracing/hooks.ts";
import { currentSession } from "./tracing/session.ts";

type Given = Record<string, tf.Tensor>;
type Runner = (
  inputs: Given,
  attrs: tf.NamedAttrMap | undefined,
  backend: WeftBackend,
) => tf.TensorInfo | tf.TensorInfo[];

/** Above those of the backends that TensorFlow.js comes with. */
const PRIORITY = 4;

/** The kernels that answer yes or no. */
const TESTS = /^(?:All|Any|Equal|NotEqual|Greater|Less|Logical|Is)/;

function forwarding(name: string): Runner {
  return (inputs, attrs, backend) => {
    const session = currentSession();
    if (session)
      for (const input of Object.values(inputs).flat()) if (input) session.requireKnown(input, name);
    return forward(name, inputs, attrs, backend);
  };
}

function shareStorage(
  { dataId, dtype }: tf.TensorInfo,
  shape: readonly number[],
  backend: WeftBackend,
): tf.TensorInfo {
  backend.incRef(dataId);
  return { dataId, shape: shape as number[], dtype };
}

function computing(name: string, kernel: Kernel): Runner {
  const elsewhere = forwarding(name);
  const traits = { ignoresValues: IGNORE_VALUES.has(name), isTest: TESTS.test(name) };
  const inJavaScript = FORMULAS.has(name) ? onScalars(kernel) : undefined;
  return (inputs, attrs, backend) => {
    const given: Given = {};
    for (const key in inputs) {
      if (!inputs[key]) continue;
      if (!isNumeric(inputs[key])) return elsewhere(inputs, attrs, backend);
      given[key] = inputs[key];
    }
    if (attrs && (!isNumeric(attrs) || typeof attrs["value"] === "string"))
      return elsewhere(inputs, attrs, backend);
    const session = currentSession();
    if (session) return session.record((values) => kernel(values, attrs as never), given, traits);
    const number = inJavaScript?.(given, backend);
    if (number !== undefined) return backend.infoOver(new Cell(number));

    const values: Record<string, Tensor> = {};
    for (const key in given) values[key] = backend.cellOf(given[key].dataId).view(given[key]);
    const store = (result: Tensor): tf.TensorInfo => {
      for (const key in given) {
        if (result === backend.find(given[key].dataId)?.tensor)
          return shareStorage(given[key], result.shape, backend);
      }
      return backend.infoOver(new Cell(result));
    };
    const results = kernel(values, attrs as never);
    return Array.isArray(results) ? results.map(store) : store(results);
  };
}

function viewing(shapeOf: (typeof VIEWS)[string]): Runner {
  return (inputs, attrs, backend) => {
    const x = inputs["x"] ?? inputs["input"];
    const shape = shapeOf(x.shape, attrs as never);
    const session = isNumeric(x) ? currentSession() : undefined;
    return (
      session?.record((values) => p.reshape(values["x"], shape), { x }) ?? shareStorage(x, shape, backend)
    );
  };
}

/** The draws come from `tf.randomUniform`, so that a seed means what it does there, and a trace sees them. */
function sampling(run: Runner): Runner {
  return ({ logits }, attrs, backend) => {
    const { numSamples, seed } = attrs as unknown as tf.MultinomialAttrs;
    const uniforms = tf.randomUniform([logits.shape[0], numSamples], 0, 1, "float32", seed || undefined);
    try {
      return run({ logits, uniforms }, attrs, backend);
    } finally {
      uniforms.dispose();
    }
  };
}

const drawing: Runner = ({ image }, attrs, backend) => {
  currentSession()?.refuseEffect("tf.browser.draw");
  draw(backend.cellOf(image.dataId).view(image), attrs as unknown as tf.DrawAttrs);
  return image;
};

const runners = new Map<string, Runner>([
  ...Object.entries(KERNELS).map(([name, kernel]) => [name, computing(name, kernel)] as const),
  ...Object.entries(VIEWS).map(([name, shapeOf]) => [name, viewing(shapeOf)] as const),
  ...FORWARDED.map((name) => [name, forwarding(name)] as const),
  ["Multinomial", sampling(computing("Multinomial", KERNELS["Multinomial"]))],
  ["Draw", drawing],
]);

for (const [kernelName, run] of runners) {
  tf.registerKernel({
    kernelName,
    backendName: BACKEND_NAME,
    kernelFunc: ({ inputs, attrs, backend }) => run(inputs as Given, attrs, backend as WeftBackend),
  });
}

tf.registerBackend(
  BACKEND_NAME,
  () => {
    installHooks();
    return new WeftBackend();
  },
  PRIORITY,
);
