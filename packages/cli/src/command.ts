// The `weft` command and its subcommands. Each loads what it needs only when it runs.
import { Command } from "commander";
import { fullHelp } from "./help.ts";
import { OWN_PACKAGE } from "./installation.ts";
import { addModelCommands } from "./models/index.ts";
import { addPipelineCommands } from "./pipeline/index.ts";
import { type PluginFlags, pluginOption } from "./plugins.ts";
import { prepareProgram } from "./run.ts";

interface ListingFlags extends PluginFlags {
  readonly json?: boolean;
}

/** Commander's complaint in Weft's name, with the way to run a program that was given in place of a command. */
function reworded(text: string): string {
  const isProgram = /unknown command '.*\.[cm]?[jt]sx?'/.test(text);
  return text.replace(/^error:/, "weft:") + (isProgram ? "To run a program, write `weft run FILE`.\n" : "");
}

/** `weft run` only prepares its program, and hands `onProgram` the function that runs it. */
export function createCommand(onProgram?: (program: () => Promise<unknown>) => void): Command {
  const weft = new Command("weft")
    .description("Machine learning for TypeScript.")
    .version(OWN_PACKAGE.version)
    .enablePositionalOptions()
    .configureOutput({ outputError: (text, write) => write(reworded(text)) })
    .showHelpAfterError("Run `weft --help` to see the commands and their options.")
    .addHelpText("after", ({ command, error }) =>
      error ? "" : `\n${fullHelp(command, process.stdout.columns)}`,
    );

  weft
    .command("init")
    .description("start a project that trains a model, with TypeScript and ESLint")
    .argument("[folder]", "where to write it; no file there is replaced", ".")
    .option("--no-pack", "take Weft from the npm registry, and do not pack this copy of it into vendor/")
    .action(async (folder: string, flags: { pack: boolean }) => {
      await (await import("./init/index.ts")).init(folder, flags);
    });

  weft
    .command("run")
    .description("run a TypeScript or JavaScript program, converting its files as they load")
    .argument("<file>", "the program")
    .argument("[args...]", "passed to the program, options included")
    .passThroughOptions()
    .addOption(pluginOption())
    .action(async (file: string, args: string[], { plugin = [] }: PluginFlags) => {
      onProgram?.(await prepareProgram(file, args, plugin));
    });

  weft
    .command("doctor")
    .description("report the C compiler, the processor, the backends and the cache")
    .addOption(pluginOption())
    .option("--json", "print JSON")
    .action(async ({ plugin = [], json = false }: ListingFlags) => {
      await (await import("./doctor/index.ts")).doctor(plugin, json);
    });

  weft
    .command("backends")
    .description("list the backends, with whether each starts and why not")
    .addOption(pluginOption())
    .option("--json", "print JSON")
    .action(async ({ plugin = [], json = false }: ListingFlags) => {
      await (await import("./backends.ts")).listBackends(plugin, json);
    });

  addModelCommands(weft);
  addPipelineCommands(weft);
  return weft;
}
