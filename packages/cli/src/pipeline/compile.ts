// `weft pipeline compile`
import { writeFileDurably } from "@weft/core/internal";
import { type CompileOptions, compilePipeline } from "@weft/pipelines-dsl";
import type { PluginFlags } from "../plugins.ts";
import { withSource } from "./source.ts";

export interface CompileFlags extends CompileOptions, PluginFlags {
  readonly out?: string;
}

export async function compile(file: string, { out, plugin, ...options }: CompileFlags): Promise<void> {
  await withSource(file, plugin, async ({ value }) => {
    const text = compilePipeline(value, options);
    if (out === undefined) await new Promise((resolve) => process.stdout.write(text, resolve));
    else await writeFileDurably(out, [new TextEncoder().encode(text)]);
  });
}
