// The commands, their flags and the environment variables, which are public API too.
import { commandsOf, createCommand, ENVIRONMENT, fullHelp } from "@weft/cli/internal";

/** @returns {string} the section of the report, which leaves out the wording */
export function flagsReport() {
  const commands = commandsOf(createCommand()).map(([name, command]) => {
    const options = command.options.map(({ flags, argChoices, defaultValue, mandatory }) =>
      [
        `  ${flags}`,
        argChoices?.join("|"),
        defaultValue !== undefined && `= ${JSON.stringify(defaultValue)}`,
        mandatory && "required",
      ]
        .filter(Boolean)
        .join(" "),
    );
    return [`${name} ${command.usage()}`, ...options.sort()].join("\n");
  });
  return section([...commands.sort(), Object.keys(ENVIRONMENT).sort().join("\n")].join("\n\n"));
}

/** @returns {string} the section of the reference */
export function helpSection() {
  return section(fullHelp(createCommand()));
}

/**
 * @param {string} text
 * @returns {string}
 */
function section(text) {
  return `\n## The command\n\n\`\`\`text\n${text}\n\`\`\`\n`;
}
