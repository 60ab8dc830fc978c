// Collects dispatches and copies, and submits them together: at a read, or when the running task ends.
import { BackendError } from "@weft/core";

/** The host's numbers for all dispatches of one submission. A binding of them may start near the end. */
const NUMBER_BYTES = 2 ** 18;
const LONGEST_BINDING = 2 ** 14;

/** This many dispatches are enough to start the GPU on, while JavaScript goes on to the next call. */
const WORTH_SUBMITTING = 16;

export class Commands {
  readonly numbers: GPUBuffer;
  /** How many submissions there have been. */
  submissions = 0;
  /** Settles once all submissions so far are known to be valid, or `broken` is set. */
  validated: Promise<unknown> | undefined;
  /** Set for good when work has been lost. */
  broken: BackendError | undefined;
  /** Called when the running task ends, if it has left anything to submit. */
  onIdle = (): void => this.submit();

  readonly #values = new Int32Array(NUMBER_BYTES / 4);
  readonly #offset = new Uint32Array(1);
  readonly #alignment: number;
  #usedBytes = 0;
  #encoder: GPUCommandEncoder | undefined;
  #pass: GPUComputePassEncoder | undefined;
  #pipeline: GPUComputePipeline | undefined;
  #dispatches = 0;
  #afterwards: (() => void)[] = [];
  #isScheduled = false;

  constructor(readonly device: GPUDevice) {
    const usage = GPUBufferUsage.UNIFORM | GPUBufferUsage.COPY_DST;
    this.numbers = device.createBuffer({ size: NUMBER_BYTES + LONGEST_BINDING, usage });
    this.#alignment = device.limits.minUniformBufferOffsetAlignment;
    void device.lost.then(({ message }) => {
      this.broken = new BackendError(`The WebGPU device was lost, and its tensors with it: ${message}`, {
        site: null,
        fix:
          "Reload the page or restart the process, and load a checkpoint. If one call ran for seconds, the " +
          "system may have reset the GPU: check that its loops end, or use a smaller batch.",
      });
    });
  }

  dispatch(
    pipeline: GPUComputePipeline,
    group: GPUBindGroup,
    numbers: readonly number[],
    x: number,
    y: number,
  ): void {
    const bytes = Math.ceil((4 * numbers.length) / this.#alignment) * this.#alignment;
    if (this.#usedBytes + bytes > NUMBER_BYTES) this.submit();
    const pass = (this.#pass ??= this.#open().beginComputePass());
    if (pipeline !== this.#pipeline) pass.setPipeline((this.#pipeline = pipeline));
    if (bytes === 0) pass.setBindGroup(0, group);
    else {
      this.#values.set(numbers, this.#usedBytes / 4);
      this.#offset[0] = this.#usedBytes;
      this.#usedBytes += bytes;
      pass.setBindGroup(0, group, this.#offset, 0, 1);
    }
    pass.dispatchWorkgroups(x, y);
    this.#dispatches++;
  }

  copy(from: GPUBuffer, fromOffset: number, to: GPUBuffer, toOffset: number, bytes: number): void {
    if (bytes > 0) this.#betweenPasses().copyBufferToBuffer(from, fromOffset, to, toOffset, bytes);
  }

  clear(buffer: GPUBuffer, offset: number, bytes: number): void {
    this.#betweenPasses().clearBuffer(buffer, offset, bytes);
  }

  /** It happens before all that has not been submitted yet, none of which may use the buffer. */
  write(buffer: GPUBuffer, data: ArrayBufferView): void {
    if (data.byteLength > 0)
      this.device.queue.writeBuffer(buffer, 0, data.buffer, data.byteOffset, data.byteLength);
  }

  /** Runs `action` once all that has been recorded is on its way. */
  afterSubmitting(action: () => void): void {
    if (this.#encoder) this.#afterwards.push(action);
    else action();
  }

  submitIfWorthwhile(): void {
    if (this.#dispatches >= WORTH_SUBMITTING) this.submit();
  }

  submit(): void {
    if (!this.#encoder) return;
    const { device } = this;
    this.write(this.numbers, this.#values.subarray(0, this.#usedBytes / 4));
    // WebGPU drops an invalid submission whole, and a read would then give stale numbers.
    device.pushErrorScope("validation");
    device.queue.submit([this.#betweenPasses().finish()]);
    const verdict = device.popErrorScope().then(
      (error) => error && this.#refused(error),
      () => undefined,
    );
    this.validated = this.validated ? this.validated.then(() => verdict) : verdict;
    this.#encoder = undefined;
    this.#usedBytes = this.#dispatches = 0;
    this.submissions++;
    for (const action of this.#afterwards.splice(0)) action();
  }

  /** Submits what there is and then a trifle, so that the driver has fresh work to finish, and waits for that. */
  drain(): Promise<unknown> {
    this.submit();
    this.clear(this.numbers, 0, 4);
    this.submit();
    return this.device.queue.onSubmittedWorkDone();
  }

  #refused({ message }: GPUError): void {
    this.broken ??= new BackendError(`WebGPU refused some work, so its tensors are in doubt: ${message}`, {
      site: null,
      fix: "The GPU may be out of memory. Reload the page or restart the process, and use a smaller model.",
    });
  }

  #open(): GPUCommandEncoder {
    if (!this.#isScheduled) {
      this.#isScheduled = true;
      queueMicrotask(() => {
        this.#isScheduled = false;
        this.onIdle();
      });
    }
    return (this.#encoder ??= this.device.createCommandEncoder());
  }

  #betweenPasses(): GPUCommandEncoder {
    this.#pass?.end();
    this.#pass = this.#pipeline = undefined;
    return this.#encoder ?? this.#open();
  }
}
