// The `weft` command. Each subcommand loads what it needs only when it runs.
import { Command } from "commander";
import { createRequire } from "node:module";
import { addPipelineCommands } from "./pipeline/index.ts";
import { findProgram, runProgram } from "./run.ts";

/** Runs the command with the arguments that follow its name. */
export async function main(args: readonly string[]): Promise<void> {
  const { version } = createRequire(import.meta.url)("../package.json") as { version: string };
  const weft = new Command("weft")
    .description("Machine learning for TypeScript.")
    .version(version)
    .enablePositionalOptions()
    .showHelpAfterError("Run `weft --help` to see the commands.");

  weft
    .command("run")
    .description("run a TypeScript or JavaScript program, converting its files as they load")
    .argument("<file>", "the program")
    .argument("[args...]", "passed to the program, options included")
    .passThroughOptions()
    .action(async (file: string, programArgs: string[], _options: unknown, command: Command) => {
      const found = findProgram(file);
      if ("problem" in found) command.showHelpAfterError(false).error(`weft: ${found.problem}`);
      else await runProgram(found.path, programArgs);
    });

  addPipelineCommands(weft);

  await weft.parseAsync(args, { from: "user" });
}
