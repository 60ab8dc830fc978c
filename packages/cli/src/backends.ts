// `weft backends`: every backend that a program in this folder could use, and whether it starts.
import type * as Core from "@weft/core/internal";
import { findPlugins, importOwn, loadPlugin, locate, type Plugin } from "./plugins.ts";
import { printable } from "./refusal.ts";
import { formatTable } from "./table.ts";

/** Weft's own backends that the sdk leaves out. They are listed where they are installed. */
const SEPARATE = ["@weft/backend-webgpu"];

export async function listBackends(flagged: readonly string[], json: boolean): Promise<void> {
  const folder = process.cwd();
  const plugins: Plugin[] = [];
  for (const specifier of SEPARATE) {
    if (await locate(specifier, folder).catch(() => false))
      plugins.push({ specifier, folder, source: "Weft" });
  }
  plugins.push(...findPlugins(folder, flagged));

  await importOwn("@weft/sdk", folder);
  const { Backends, container, DTYPES } = await importOwn<typeof Core>("@weft/core", folder);
  const failures: string[] = [];
  for (const plugin of plugins)
    await loadPlugin(plugin).catch((error: Error) => failures.push(error.message));
  if (failures.length > 0) process.exitCode = 1;

  const statuses = await container.resolve(Backends).statuses();
  const chosen = await defaultOf(container.resolve(Backends), folder);
  const backends = statuses.map(({ name, priority, problem, capabilities }) => ({
    name,
    priority,
    starts: problem === undefined,
    default: name === chosen.name,
    problem,
    capabilities,
  }));
  if (chosen.problem !== undefined) failures.push(chosen.problem);
  if (json) return console.log(JSON.stringify({ backends, problems: failures }, undefined, 2));

  const rows = backends.map(({ name, priority, starts, capabilities, default: isDefault }) => {
    const lacks = capabilities
      ? [...DTYPES.filter((dtype) => !capabilities.dtypes.includes(dtype)), ...(capabilities.lacks ?? [])]
      : [];
    const notes = [
      isDefault && "the default",
      capabilities?.synchronous === false && "asynchronous",
      lacks.length > 0 && `lacks ${lacks.join(", ")}`,
    ];
    return [name, String(priority), starts ? "yes" : "no", notes.filter(Boolean).join("; ")];
  });
  console.log(formatTable([["backend", "priority", "starts", ""], ...rows], [1]));
  const show = (text: string): string => `\n${text.split("\n").map(printable).join("\n  ")}`;
  for (const { name, problem } of backends)
    if (problem !== undefined) console.log(show(`${name}: ${problem}`));
  for (const failure of failures) console.error(show(failure));
}

/** What a program gets that calls no `useBackend`. By now slow starters have started, so a fresh container is asked. */
async function defaultOf(
  started: Core.Backends,
  folder: string,
): Promise<{ name?: string; problem?: string }> {
  const { Backends, childContainer, Logger, messageOf, setting } = await importOwn<typeof Core>(
    "@weft/core/internal",
    folder,
  );
  const scope = childContainer();
  scope.register(Logger, { useValue: Object.assign(new Logger(), { write: () => undefined }) });
  try {
    const asked = setting("WEFT_BACKEND");
    return { name: (asked === undefined ? scope.resolve(Backends).current : await started.use(asked)).name };
  } catch (error) {
    return { problem: `There is no default. ${messageOf(error)}` };
  }
}
