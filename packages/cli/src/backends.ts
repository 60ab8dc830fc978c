// `weft backends`: every backend that a program in this folder could use, and whether it starts.
import { DTYPES } from "@weft/core";
import type * as Core from "@weft/core/internal";
import { findPackage } from "./installation.ts";
import { findPlugins, importOwn, loadPlugin } from "./plugins.ts";
import { printableLines } from "./printable.ts";
import { formatTable } from "./table.ts";

/** Weft's own backends that the sdk leaves out. They are listed where they are installed. */
const SEPARATE = ["@weft/backend-webgpu"];

export interface BackendSurvey {
  readonly backends: readonly (Core.BackendStatus & {
    readonly starts: boolean;
    readonly default: boolean;
  })[];
  /** What would stop a program. A backend that does not start is none, since the next one is used. */
  readonly problems: readonly string[];
}

export async function listBackends(flagged: readonly string[], json: boolean): Promise<void> {
  const survey = await surveyBackends(flagged);
  console.log(json ? JSON.stringify(survey, undefined, 2) : backendsText(survey));
  reportProblems(survey.problems);
}

export async function surveyBackends(flagged: readonly string[]): Promise<BackendSurvey> {
  const folder = process.cwd();
  const separate = SEPARATE.filter((name) => findPackage(name, folder));
  const plugins = [
    ...separate.map((specifier) => ({ specifier, folder, source: "Weft" })),
    ...findPlugins(folder, flagged),
  ];

  await importOwn("@weft/sdk", folder);
  const core = await importOwn<typeof Core>("@weft/core/internal", folder);
  const problems: string[] = [];
  for (const plugin of plugins)
    await loadPlugin(plugin).catch((error: Error) => problems.push(error.message));

  const statuses = await core.container.resolve(core.Backends).statuses();
  const chosen = await defaultOf(core).catch((error: unknown) => {
    problems.push(`There is no default backend. ${core.messageOf(error)}`);
  });
  const backends = statuses.map(({ name, priority, problem, capabilities }) => ({
    name,
    priority,
    starts: problem === undefined,
    default: name === chosen,
    problem,
    capabilities,
  }));
  return { backends, problems };
}

/** What a program gets that calls no `useBackend`. By now slow starters have started, so a fresh container is asked. */
async function defaultOf({
  Backends,
  childContainer,
  container,
  Logger,
  setting,
}: typeof Core): Promise<string> {
  const asked = setting("WEFT_BACKEND");
  if (asked !== undefined) return (await container.resolve(Backends).use(asked)).name;
  const scope = childContainer();
  scope.register(Logger, { useValue: Object.assign(new Logger(), { write: () => undefined }) });
  return scope.resolve(Backends).current.name;
}

export function backendsText({ backends }: BackendSurvey): string {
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
  const reasons = backends.flatMap(({ name, problem }) =>
    problem === undefined ? [] : paragraph(`${name}: ${problem}`),
  );
  return [formatTable([["backend", "priority", "starts", ""], ...rows], [1]), ...reasons].join("\n");
}

export function reportProblems(problems: readonly string[]): void {
  for (const problem of problems) console.error(paragraph(`weft: ${problem}`));
  if (problems.length > 0) process.exitCode = 1;
}

function paragraph(text: string): string {
  return `\n${printableLines(text).replaceAll("\n", "\n  ")}`;
}
