// The commands that take a model's file. A plugin may bring the operators that a symbol needs.
import { type Command, Option } from "commander";
import { loadPlugins, type PluginFlags, pluginOption, repeatable } from "../plugins.ts";
import { Refusal } from "../refusal.ts";
import type { ConvertOptions } from "./convert.ts";
import type { InspectOptions } from "./inspect.ts";

const shapeOption = (): Option =>
  repeatable("--shape <name=sizes>", "the shape of a symbol's input, such as data=1,3,224,224 (repeatable)");

export function addModelCommands(weft: Command): void {
  weft
    .command("inspect")
    .description("summarise a symbol or a saved graph: layers, shapes, parameters and FLOPs")
    .usage("[options] <file>")
    .argument("[file]", "a symbol's JSON, from MXNet or Weft, or a file that saveFunction wrote")
    .addOption(shapeOption())
    .option("--params <file>", "the symbol's .params file, which says exactly which arguments are weights")
    .option("--html [page]", "also write one self-contained page that draws it")
    .option("--json", "print JSON")
    .addOption(pluginOption())
    .action(async (given: string | undefined, { plugin = [], ...options }: InspectOptions & PluginFlags) => {
      // In `inspect --html FILE`, the option has taken the file for its value.
      const file = given ?? options.html;
      if (typeof file !== "string")
        throw new Refusal("inspect needs a file.\nWrite `weft inspect net-symbol.json`.");
      await loadPlugins(process.cwd(), plugin);
      const { inspect } = await import("./inspect.ts");
      await inspect(file, given === undefined ? { ...options, html: true } : options);
    });

  weft
    .command("convert")
    .description("turn an MXNet checkpoint into safetensors and a saved graph, or into ONNX")
    .argument("<file>", "a -symbol.json file; or a saved graph, for ONNX")
    .argument("[params]", "its .params file (default: the latest beside it)")
    .addOption(
      new Option("--to <format>", "what to write (default: as --out ends, or weft)").choices([
        "weft",
        "onnx",
      ]),
    )
    .option("-o, --out <path>", "where to write (default: here, named after the file)")
    .addOption(shapeOption())
    .option("--drop-logs", "leave a saved graph's logs out, since ONNX has none")
    .option("--force", "replace files that exist")
    .addOption(pluginOption())
    .action(
      async (
        file: string,
        params: string | undefined,
        { plugin = [], ...options }: ConvertOptions & PluginFlags,
      ) => {
        await loadPlugins(process.cwd(), plugin);
        const { convert } = await import("./convert.ts");
        await convert(file, params, options);
      },
    );
}
