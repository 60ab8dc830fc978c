// `npm run symbolic`: trains networks that are composed from symbols.
import { reportErrors } from "@weft/terminal";
import { Command } from "commander";
import { fineTuneCommand } from "./fine-tune.ts";
import { lenetCommand } from "./lenet.ts";

reportErrors();
// npm runs a script in the repository's root, but paths are typed for the folder that it was started in.
if (process.env.npm_lifecycle_event === "symbolic") process.chdir(process.env.INIT_CWD ?? ".");
await new Command("npm run symbolic --")
  .description("Trains networks that are composed from symbols.")
  .addCommand(lenetCommand(), { isDefault: true })
  .addCommand(fineTuneCommand())
  .parseAsync();
