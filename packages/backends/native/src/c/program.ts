// A loop program as C files: one function for each kernel, and the main body as the library's entry.
import { MAX_ELEMENTS, type TypedArray } from "@weft/core";
import type { Kernel, Program } from "@weft/kernel";
import type { Launch, Message } from "@weft/kernel/internal/host";
import { INTERFACE } from "./interface.ts";
import { MainWriter } from "./main.ts";
import { type Dialect, memoryType, Prelude } from "./prelude.ts";
import { BodyWriter, identifier } from "./statements.ts";

export const ENTRY = "weft_main";

export interface Source {
  /** What every function needs before it. */
  readonly header: string;
  /** Definitions that can be compiled apart from each other, given `declarations` too. */
  readonly functions: readonly string[];
  readonly declarations: string;
}

export interface EmittedProgram extends Source {
  /** The arrays whose addresses the frame's `constants` lists. */
  readonly constants: readonly TypedArray[];
  readonly messages: readonly Message[];
  /** The frame's `profile` has the milliseconds and the calls of each. */
  readonly launches: readonly Launch[];
}

const SUPPORT = `static inline void addresses(char *volatile *to, const f64 *from, int count) {
  for (int i = 0; i < count; i++) to[i] = address(from[i]);
}

INLINE void copy(void *to, const void *from, idx bytes) {
  if (bytes > 0 && to != from) __builtin_memcpy(to, from, bytes);
}

INLINE int reserve(const struct host *host, struct heap *heap, f64 count, int width) {
  if (count * width <= heap->bytes && count <= ${MAX_ELEMENTS}) return 1;
  struct heap grown = count > ${MAX_ELEMENTS} ? (struct heap){0} : host->grow(*heap, (idx)count * width);
  if (grown.start) *heap = grown;
  return grown.start != 0;
}`;

const MACROS = `#define INLINE static inline __attribute__((always_inline))
#define KERNEL __attribute__((visibility("hidden")))
#define TASK __attribute__((visibility("hidden"), noinline))`;

export function emit(program: Program, dialect: Dialect, { profile = false } = {}): EmittedProgram {
  const c = new Prelude(dialect);
  const names = new Map(
    program.kernels.map((kernel, position) => [kernel, kernelIdentifier(kernel, position)]),
  );
  const nameOf = (kernel: Kernel): string => names.get(kernel) ?? kernel.name;
  const main = new MainWriter(c, nameOf, program, profile);
  const functions = [main.write(ENTRY)];
  const launched = new Set(main.launches.map(({ kernel }) => kernel));
  const used = new Set(main.callees);
  const declarations: string[] = [];
  const structs: string[] = [];

  for (const kernel of program.kernels.toReversed()) {
    if (!used.has(kernel)) continue;
    const name = nameOf(kernel);
    const body = new BodyWriter(c, nameOf);
    const buffers = kernel.buffers.map((it) => [`${memoryType(it.dtype)} *`, body.buffer(it)]);
    const scalars = kernel.scalars.map((it) => [`${c.type(it.type)} `, body.variable(it)]);
    const parameters = [["char *", "scratch"], ...buffers, ...scalars].map((parts) => parts.join(""));
    const signature = `${launched.has(kernel) ? "TASK" : "KERNEL"} void ${name}(${parameters.join(", ")})`;
    body.block(kernel.body);
    for (const callee of body.callees) used.add(callee);
    const definition = [`${signature} {`, body.text, "}"];
    declarations.push(`${signature};`);
    if (main.pooled.has(kernel)) {
      const fields = [...buffers, ...scalars.slice(1)].map((parts) => `${parts.join("")};`);
      const pass = (given: string[][]): string[] => given.map(([, field]) => `given->${field}`);
      const passed = ["scratch", ...pass(buffers), "task", ...pass(scalars.slice(1))];
      structs.push(`struct ${name} { ${fields.join(" ")} };`);
      declarations.push(`KERNEL tasks_function ${name}_tasks;`);
      definition.push(
        "",
        `KERNEL void ${name}_tasks(const void *fields, char *scratch, idx task, idx end) {`,
        `  const struct ${name} *given = fields;`,
        `  for (; task < end; task++) ${name}(${passed.join(", ")});`,
        "}",
      );
    }
    functions.push(definition.join("\n"));
  }

  return {
    header: [MACROS, c.text, INTERFACE, SUPPORT, ...(structs.length > 0 ? [structs.join("\n")] : [])].join(
      "\n\n",
    ),
    declarations: declarations.join("\n"),
    functions: functions.reverse(),
    constants: main.constants,
    messages: main.messages,
    launches: main.launches,
  };
}

/** All of a source as one file. */
export function wholeFile({ header, functions }: Source): string {
  return `${[header, ...functions].join("\n\n")}\n`;
}

/** The prefix keeps it apart from variables, whose names may be the same. */
function kernelIdentifier({ name }: Kernel, position: number): string {
  return `k_${identifier(name.replace(/_\d+$/, ""), position)}`;
}
