// Loop programs written by hand. This loads in a page too.
import { CpuBuffer, CpuExecutable, type Runtime } from "@weft/backend-cpu/internal";
import { type Buffer, Code, expressions as e, Kernels, type Program } from "@weft/kernel/internal";

export const INPUT: Buffer = { name: "x", dtype: "int32", storage: { kind: "input", position: 0 } };
export const OUTPUT: Buffer = { name: "y", dtype: "int32", storage: { kind: "output", position: 0 } };

/** A function from one array of int32 to another of `length`. */
export function compiled(runtime: Runtime, length: number, write: (code: Code, kernels: Kernels) => void) {
  const kernels = new Kernels();
  const main = Code.of((code) => write(code, kernels));
  const type = { dtype: "int32", shape: [length] } as const;
  const sizes = { arenaBytes: 0, scratchBytes: 64 };
  const program: Program = {
    name: "test",
    inputs: [type],
    outputs: [type],
    donations: [{ param: 0, result: 0 }],
    ...sizes,
    kernels: kernels.all,
    main,
  };
  const executable = new CpuExecutable(runtime, program);
  return (given: ArrayLike<number>) => {
    const [result] = executable.run([CpuBuffer.adopt({ ...type, data: Int32Array.from(given) })], [true]);
    return [...runtime.memory.read(result)];
  };
}

/** Whether two tasks ever run at the same time: each marks its element, and waits a while for the other's mark. */
export async function threadsMeet(runtime: Runtime, attempts: number) {
  const meet = compiled(runtime, 4, (main, kernels) => {
    const invocation = kernels.task("meet", (code, task) => {
      const other = e.load({ buffer: OUTPUT, index: e.sub(1, task) });
      code.store({ buffer: OUTPUT, index: task }, e.literal(1, other.type));
      const patience = code.declare("patience", e.literal(2e7));
      code.while(e.binary("and", e.binary("lt", 0, patience), e.binary("eq", other, 0)), () =>
        code.assign(patience, e.sub(patience, 1)),
      );
      code.store({ buffer: OUTPUT, index: e.add(task, 2) }, other);
    });
    main.add({ kind: "launch", tasks: e.literal(2), nodes: [], ...invocation });
  });
  for (let attempt = 0; attempt < attempts; attempt++) {
    if (meet([0, 0, 0, 0]).every((mark) => mark === 1)) return true;
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
  return false;
}
