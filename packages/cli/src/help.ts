// What `weft --help` adds to the list of commands: every argument, option and environment variable.
import { type Command, Help } from "commander";
import { ENVIRONMENT } from "./environment.ts";

type Item = readonly [term: string, description: string];

/** The commands that do something, by their whole names, such as "weft pipeline run". */
export function commandsOf(command: Command, name = command.name()): [name: string, command: Command][] {
  if (command.commands.length === 0) return [[name, command]];
  return command.commands.flatMap((inner) => commandsOf(inner, `${name} ${inner.name()}`));
}

export function fullHelp(weft: Command, width = 100): string {
  const help = Object.assign(new Help(), { helpWidth: width });
  const section = (heading: string, items: readonly Item[]): string => {
    const widest = Math.max(...items.map(([term]) => term.length));
    return [heading, ...items.map(([term, text]) => help.formatItem(term, widest, text, help))].join("\n");
  };
  const commands = commandsOf(weft).map(([name, command]) =>
    section(`${name} ${command.usage()}\n${help.formatItem("", 0, command.description(), help).slice(2)}`, [
      ...command.registeredArguments.map((it): Item => [it.name(), help.argumentDescription(it)]),
      ...command.options.map((it): Item => [it.flags, help.optionDescription(it)]),
    ]),
  );
  return [
    ...commands,
    section("Environment:", Object.entries(ENVIRONMENT)),
    "A command that fails says why on standard error, and exits with a status other than 0.",
  ].join("\n\n");
}
