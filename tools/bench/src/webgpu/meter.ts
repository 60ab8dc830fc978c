// Counts what a framework asks of WebGPU, by wrapping WebGPU's own methods, so all are measured alike.

export interface Reading {
  readonly ms: number;
  /** The time until it asks for its result, less what it has waited for others on the way. */
  readonly javascriptMs: number;
  readonly dispatches: number;
  readonly submissions: number;
}

type Method = (this: unknown, ...args: unknown[]) => unknown;

interface Dawn {
  create(options: string[]): GPU;
  readonly globals: Record<string, { prototype: Record<string, Method> }>;
}

export class Meter {
  adapter = "";
  #dispatches = 0;
  #submissions = 0;
  #waitedMs = 0;
  #waits = 0;
  #waitingSince = 0;
  /** When it last asked for a buffer, on a clock that stands still while it waits. */
  #askedAt = 0;

  /** Gives the process Dawn's WebGPU. It must come before any framework is imported. */
  static async start(): Promise<Meter> {
    // Its own types would clash with those of TensorFlow.js.
    const name = "webgpu";
    const { create, globals } = (await import(name)) as Dawn;
    const gpu = create([]);
    Object.assign(globalThis, globals);
    Object.assign(((globalThis as { navigator?: object }).navigator ??= {}), { gpu });
    const meter = new Meter();
    const watch = (type: string, method: string, note: (result: unknown) => unknown): void => {
      const original = globals[type].prototype[method];
      globals[type].prototype[method] = function (...args) {
        const result = original.apply(this, args);
        note(result);
        return result;
      };
    };
    watch("GPUComputePassEncoder", "dispatchWorkgroups", () => meter.#dispatches++);
    watch("GPUQueue", "submit", () => meter.#submissions++);
    watch("GPUAdapter", "requestDevice", async (device) => {
      const { adapterInfo } = (await device) as { adapterInfo: GPUAdapterInfo };
      meter.adapter = adapterInfo.description || `${adapterInfo.vendor} ${adapterInfo.device}`;
    });
    let isSameTurn = false;
    watch("GPUBuffer", "mapAsync", async (mapped) => {
      const asked = performance.now();
      // Waits may overlap. The clock stops at the last request of such a bunch, and goes on once all are answered.
      if (meter.#waits++ === 0 || isSameTurn) meter.#waitingSince = asked;
      meter.#askedAt = meter.#waitingSince - meter.#waitedMs;
      isSameTurn = true;
      setImmediate(() => (isSameTurn = false));
      await mapped;
      if (--meter.#waits === 0) meter.#waitedMs += performance.now() - meter.#waitingSince;
    });
    return meter;
  }

  async read(step: () => Promise<unknown>): Promise<Reading> {
    this.#dispatches = this.#submissions = this.#waitedMs = 0;
    const started = performance.now();
    await step();
    return {
      ms: performance.now() - started,
      javascriptMs: this.#askedAt - started,
      dispatches: this.#dispatches,
      submissions: this.#submissions,
    };
  }
}
