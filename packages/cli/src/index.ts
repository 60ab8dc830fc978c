// The `weft` command. Each subcommand loads what it needs only when it runs.
import { Command } from "commander";
import { createRequire } from "node:module";
import { addModelCommands } from "./models/index.ts";
import { addPipelineCommands } from "./pipeline/index.ts";
import { type PluginFlags, pluginOption } from "./plugins.ts";
import { Refusal, reportingErrors } from "./refusal.ts";
import { findProgram, prepareProgram } from "./run.ts";

/** Runs the command with the arguments that follow its name. */
export async function main(args: readonly string[]): Promise<void> {
  const { version } = createRequire(import.meta.url)("../package.json") as { version: string };
  const weft = new Command("weft")
    .description("Machine learning for TypeScript.")
    .version(version)
    .enablePositionalOptions()
    .showHelpAfterError("Run `weft --help` to see the commands.");

  let program: (() => Promise<unknown>) | undefined;
  weft
    .command("run")
    .description("run a TypeScript or JavaScript program, converting its files as they load")
    .argument("<file>", "the program")
    .argument("[args...]", "passed to the program, options included")
    .passThroughOptions()
    .addOption(pluginOption())
    .action(async (file: string, programArgs: string[], { plugin = [] }: PluginFlags) => {
      const found = findProgram(file);
      if ("problem" in found) throw new Refusal(found.problem);
      program = await prepareProgram(found.path, programArgs, plugin);
    });

  weft
    .command("backends")
    .description("list the backends, with whether each starts and why not")
    .addOption(pluginOption())
    .option("--json", "print JSON")
    .action(async ({ plugin = [], json = false }: PluginFlags & { json?: boolean }) => {
      const { listBackends } = await import("./backends.ts");
      await listBackends(plugin, json);
    });

  addModelCommands(weft);
  addPipelineCommands(weft);

  await reportingErrors(() => weft.parseAsync(args, { from: "user" }));
  // What a user's program throws is its own, stack and all.
  await program?.();
}
