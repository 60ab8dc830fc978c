// `weft pipeline compile`
import { writeFileDurably } from "@weft/core";
import { type CompileOptions, compilePipeline } from "@weft/pipelines-dsl";
import { loadSource } from "./source.ts";

export interface CompileFlags extends CompileOptions {
  readonly out?: string;
}

export async function compile(file: string, { out, ...options }: CompileFlags): Promise<void> {
  const text = compilePipeline((await loadSource(file)).value, options);
  if (out === undefined) await new Promise((resolve) => process.stdout.write(text, resolve));
  else await writeFileDurably(out, [new TextEncoder().encode(text)]);
  // A timer or a connection that the pipeline's module left open must not keep the command running.
  process.exit();
}
