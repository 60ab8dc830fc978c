// For the tool that records the command's flags and writes its reference.
export { createCommand } from "./command.ts";
export { ENVIRONMENT } from "./environment.ts";
export { commandsOf, fullHelp } from "./help.ts";
