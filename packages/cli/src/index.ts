import { createCommand } from "./command.ts";
import { reportingFailures } from "./failures.ts";

/** Runs the `weft` command with the arguments that follow its name. It may end the process. */
export async function main(args: readonly string[]): Promise<void> {
  let program: (() => Promise<unknown>) | undefined;
  const weft = createCommand((prepared) => (program = prepared));
  await reportingFailures(() => weft.parseAsync(args, { from: "user" }));
  // What a user's program throws stays uncaught, so that its own handlers see it.
  await program?.();
}
