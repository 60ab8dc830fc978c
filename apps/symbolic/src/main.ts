// `npm run symbolic`: trains networks that are composed from symbols.
import { program } from "@weft/terminal";
import { fineTuneCommand } from "./fine-tune.ts";
import { lenetCommand } from "./lenet.ts";

await program("symbolic")
  .description("Trains networks that are composed from symbols.")
  .addCommand(lenetCommand(), { isDefault: true })
  .addCommand(fineTuneCommand())
  .parseAsync();
