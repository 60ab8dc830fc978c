// A trainer as a program: its name, its working folder, and how it ends when a flag or a file is at fault.
import { InterruptedError, WeftError } from "@weft/sdk";
import { Command } from "commander";

/** The command line of a trainer that `npm run SCRIPT` starts. */
export function program(script: string): Command {
  process.on("uncaughtException", report);
  if (process.env.npm_lifecycle_event !== script) return new Command(`weft run ${process.argv[1]}`);
  // npm runs a script in the project's root, but paths are typed for the folder that it was started in.
  process.chdir(process.env.INIT_CWD ?? ".");
  return new Command(`npm run ${script} --`);
}

/** Weft's errors give their cause and their fix. Any other keeps its stack. */
function report(error: Error): never {
  if (process.stderr.isTTY) process.stderr.write("\r\x1b[K");
  if (error instanceof InterruptedError) process.exit(130);
  // The line that it names is the trainer's, which is not to blame.
  console.error(error instanceof WeftError ? `error: ${error.message.replace(/\n {2}at .*/g, "")}` : error);
  process.exit(1);
}
