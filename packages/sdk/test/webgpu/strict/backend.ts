// A GPU that forgives nothing. A software driver runs a workgroup nearly in step, hands out zeroed memory and clamps
// indices, and so gets right what hardware would not. This one runs the same lowering, for hardware's limits, and
// throws at a race, an access out of bounds, a barrier that only some reach, or a limit that is passed.
import {
  ARRAY_CLASS,
  type Backend,
  type Capabilities,
  type CompileOptions,
  type Executable,
  type Graph,
  type HostArray,
  type TensorType,
} from "@weft/core";
import { faultError, isDynamic, MAX_ELEMENTS, messageOf, performEffect, sizeOf } from "@weft/core/internal";
import {
  type Buffer,
  evaluatorOf,
  type Expression,
  type GpuProgram,
  type GpuTarget,
  type Handover,
  lowerForGpu,
  reportedTypes,
  RUN,
  type Shader,
  STATE,
  type Statement,
  STATUS_LAYOUT,
} from "@weft/kernel/internal/gpu";
import { dispatch, type Locate } from "./dispatch.ts";
import { Words } from "./memory.ts";

const LEAST_HARDWARE: GpuTarget = {
  invocations: 256,
  sharedBytes: 2 ** 14,
  isSharingFast: true,
  bindings: 8,
  loopLimit: Infinity,
};

export class StrictGpu implements Backend<HostArray> {
  readonly name = "strict-gpu";
  readonly capabilities: Capabilities = {
    dtypes: ["float32", "int32", "uint32", "uint8", "bool"],
    synchronous: true,
  };
  target = LEAST_HARDWARE;

  /** For a test to spy on. */
  beforeDispatch(_shader: Shader): void {}

  start(): void {}
  dispose(): void {}
  upload = (array: HostArray): HostArray => array;
  read = (array: HostArray): HostArray => array;

  compile(graph: Graph, { donations }: CompileOptions = {}): Executable<HostArray> {
    const program = lowerForGpu(graph, this.target, { donations });
    return { run: (inputs) => run(program, inputs, this) };
  }
}

function wordsOf(data: HostArray["data"]): Words {
  const words = new Words(data.length);
  words.as(data instanceof Float32Array ? "float32" : "uint32").set(data);
  return words;
}

function arrayAt({ dtype, shape }: TensorType, words: Words, first = 0): HostArray {
  return {
    dtype,
    shape,
    data: new ARRAY_CLASS[dtype](words.as(dtype).slice(first, first + sizeOf(shape)) as never),
  };
}

function run(program: GpuProgram, inputs: readonly HostArray[], gpu: StrictGpu): HostArray[] {
  const { header, used, printWords, longestRecord } = STATUS_LAYOUT;
  const status = wordsOf(new Uint32Array(header + printWords + longestRecord));
  const temporaries = program.temporaries.map((size) => new Words(size));
  const outputs = program.outputs.map(({ shape }, position) => {
    const donation = program.donations.find(({ result }) => result === position);
    return donation ? wordsOf(inputs[donation.param].data) : new Words(isDynamic(shape) ? 0 : sizeOf(shape));
  });
  const memory = new Map<Buffer, Words>();
  for (const [buffer, it] of program.resources) {
    if (it.kind === "input" || it.kind === "output")
      memory.set(buffer, it.kind === "input" ? wordsOf(inputs[it.position].data) : outputs[it.position]);
    else if (it.kind === "constant") memory.set(buffer, wordsOf(it.data));
    else if (it.kind === "temporary") memory.set(buffer, temporaries[it.number]);
    else memory.set(buffer, { heap: new Words(0), state: wordsOf(program.state), status }[it.kind]);
  }
  const locate: Locate = (buffer) =>
    buffer.storage.kind === "arena"
      ? [memory.get(STATE) as Words, buffer.storage.offset / 4]
      : [memory.get(buffer) as Words, 0];

  const variables = new Map([[RUN, 1]]);
  const valueOf = (it: Expression): number => evaluatorOf(it)(variables);
  const handed = ({ dtype, shape }: TensorType, { buffer, index, length }: Handover): HostArray => {
    const [words, first] = locate(buffer);
    const settled = length && isDynamic(shape) ? shape.with(0, valueOf(length)) : shape;
    return arrayAt({ dtype, shape: settled }, words, first + valueOf(index));
  };
  const results = new Map<number, HostArray>();

  function launch(shader: Shader, groups: number): void {
    gpu.beforeDispatch(shader);
    try {
      dispatch(shader, groups, variables, locate, gpu.target);
    } catch (cause) {
      throw new Error(`The shader ${shader.name} is unsound: ${messageOf(cause)}`, { cause });
    }
    for (let at = header; at < header + status.bits[used];) {
      const report = program.reports[status.bits[at + 1]];
      at += 2;
      const values = reportedTypes(report).map((type) => {
        at += sizeOf(type.shape);
        return arrayAt(type, status, at - sizeOf(type.shape));
      });
      if (report.kind === "effect") performEffect(report.node, values);
      else throw faultError(report.node, report.fault, values[0].data[0], values[1].data[0]);
    }
    status.bits[used] = 0;
  }

  function perform(it: Statement): void {
    if (it.kind === "launch") launch(it.kernel as Shader, valueOf(it.tasks));
    else if (it.kind === "let" || it.kind === "assign") variables.set(it.variable, valueOf(it.value));
    else if (it.kind === "if") (valueOf(it.test) ? it.whenTrue : it.whenFalse).forEach(perform);
    else if (it.kind === "while") while (valueOf(it.test)) it.body.forEach(perform);
    else if (it.kind === "for") {
      for (let i = valueOf(it.from), end = valueOf(it.to); i < end; i += it.step) {
        variables.set(it.counter, i);
        it.body.forEach(perform);
      }
    } else if (it.kind === "call") {
      for (const [variable, word] of program.cells) variables.set(variable, locate(STATE)[0].bits[word] | 0);
    } else if (it.kind === "reserve") {
      const [[old], size] = [locate(it.buffer), valueOf(it.rows) * it.rowSize];
      if (size > MAX_ELEMENTS) throw faultError(it.node, "memory", size, 4);
      if (size > old.size) memory.set(it.buffer, new Words(size)).get(it.buffer)?.bits.set(old.bits);
    } else if (it.kind === "fault") throw faultError(it.node, it.fault, valueOf(it.a), valueOf(it.b));
    else if (it.kind === "effect")
      performEffect(
        it.node,
        it.values.map((value, at) => handed(it.node.inputs[at].type, value)),
      );
    else if (it.kind === "result") results.set(it.position, handed(program.outputs[it.position], it.value));
    else throw new Error(`The host has a "${it.kind}" statement.`);
  }

  program.main.forEach(perform);
  return program.outputs.map((type, at) => results.get(at) ?? arrayAt(type, outputs[at]));
}
