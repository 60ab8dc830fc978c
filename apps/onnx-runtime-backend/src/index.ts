// A backend that takes whole graphs: each is exported to ONNX and becomes a session of ONNX Runtime.
// It uses nothing but Weft's public API. Importing it registers "onnxruntime".
"use no graph";
import { interpret } from "@weft/backend-kit";
import {
  type Backend,
  backend,
  BackendError,
  type Capabilities,
  type DeviceBuffer,
  DTYPES,
  type Executable,
  type Graph,
  type HostArray,
  messageOf,
  type TypedArray,
} from "@weft/core";
import { graphToOnnx } from "@weft/onnx";
import type * as ort from "onnxruntime-node";
import { Queue } from "./queue.ts";

/** ONNX Runtime answers with promises, so a buffer is one too. Its type is known at once. */
interface Pending extends DeviceBuffer {
  readonly array: () => Promise<HostArray>;
}

interface Session extends Executable<Pending> {
  readonly session: Promise<ort.InferenceSession>;
}

/** Errors come back as exceptions, so the runtime need not log them too. */
const FATAL_ONLY = { logSeverityLevel: 4 } as const;

@backend({ name: "onnxruntime", contract: 1, priority: -10 })
export class OnnxRuntimeBackend implements Backend<Pending> {
  readonly capabilities: Capabilities = {
    dtypes: DTYPES,
    synchronous: false,
    lacks: ["print", "signed zeros"],
    accuracy: { sin: { absolute: 2 ** -52 }, cos: { absolute: 2 ** -52 } },
  };
  readonly #queue = new Queue();
  #runtime: typeof ort | undefined;

  /** The library loads only now, so that a machine without it gets a reason instead of a crash. */
  async start(): Promise<void> {
    this.#runtime = await import("onnxruntime-node");
  }

  upload(array: HostArray): Pending {
    return { dtype: array.dtype, shape: array.shape, array: () => Promise.resolve(array) };
  }

  async read(buffer: Pending): Promise<HostArray> {
    await this.#queue.drain();
    return buffer.array();
  }

  compile(graph: Graph): Session {
    if (!this.#runtime) throw new BackendError("The onnxruntime backend has not been started.");
    const { InferenceSession, Tensor } = this.#runtime;
    const { bytes, inputs, outputs } = graphToOnnx(graph);
    // Every eager op is a session too, and each would otherwise start threads of its own.
    const intraOpNumThreads = graph.nodes.length > 1 ? 0 : 1;
    const session = this.#queue.add(() =>
      InferenceSession.create(bytes, { ...FATAL_ONLY, intraOpNumThreads }),
    );

    async function execute(buffers: readonly Pending[]): Promise<HostArray[]> {
      const arrays = await Promise.all(buffers.map(({ array }) => array()));
      const feeds = arrays.map(
        ({ dtype, shape, data }, at) => [inputs[at].name, new Tensor(dtype, data, shape)] as const,
      );
      const results = await (
        await session
      )
        .run(Object.fromEntries(feeds), FATAL_ONLY)
        .catch((cause: unknown) => explain(graph, arrays, cause));
      return outputs.map(({ name, dtype }) => ({
        dtype,
        shape: results[name].dims,
        data: results[name].data as TypedArray,
      }));
    }

    return {
      session,
      run: (buffers) => {
        const results = this.#queue.add(() => execute(buffers));
        return outputs.map(({ dtype, shape }, at) => ({
          dtype,
          shape,
          array: async () => (await results)[at],
        }));
      },
    };
  }

  dispose(resource: Pending | Session): void {
    // Runs that are still queued need the session. Buffers are left to the garbage collector.
    if ("session" in resource)
      void this.#queue.add(() =>
        resource.session.then(
          (made) => made.release(),
          () => undefined,
        ),
      );
  }
}

/** The runtime reports only text. Running the graph again on the interpreter throws the very error that Weft's users expect. */
function explain(graph: Graph, inputs: readonly HostArray[], cause: unknown): never {
  interpret(graph, inputs);
  throw new BackendError(`ONNX Runtime could not run ${graph.name}: ${messageOf(cause)}`, {
    site: null,
    cause,
  });
}
