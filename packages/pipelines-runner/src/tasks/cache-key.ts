// A task's cache key: its component, that component's code and captured values, its environment, its inputs, and its
// place in a sequential loop or a recursion. An artifact counts by its content, and a secret by its name alone.
import type { CommandPart, ComponentSpec, ContainerImplementation, JsonValue } from "@weft/core/pipeline";
import { readFileSync, statSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { digestOf } from "../digest.ts";
import { variablesNamed, wordsIn } from "../fingerprint/variables.ts";
import type { TaskRequest } from "../interpreter/engine.ts";
import type { Description } from "../processes/protocol.ts";
import { artifactsIn, type Digests } from "../store/artifacts.ts";
import type { Store } from "../store/store.ts";
import type { Host } from "./run-command.ts";

export interface KeySources {
  readonly store: Store;
  readonly digests: Digests;
  readonly description?: Description;
  readonly bundle?: string;
  readonly host: Host;
}

export interface TaskKey {
  readonly key: string;
  /** Why the key does not cover all that the task depends on. It then serves only to resume the same run. */
  readonly unhashable?: string;
}

/** A larger file that a command names counts by its size and time. Its program, which machines share, by its size. */
const MAX_NAMED_FILE_BYTES = 16 * 2 ** 20;

/** A larger one is not searched for the names of variables. */
const MAX_SCRIPT_BYTES = 2 ** 20;

export async function keyOf(
  request: TaskRequest,
  component: ComponentSpec,
  sources: KeySources,
): Promise<TaskKey> {
  const { store, digests, description, host } = sources;
  const { implementation } = component;
  let unhashable: string | undefined;
  let code: { readonly digest: unknown; readonly variables: readonly string[] } = {
    digest: null,
    variables: [],
  };
  if (implementation.kind === "container") code = await commandCode(implementation, sources);
  else if (implementation.kind === "function") {
    const found = description?.fingerprints[implementation.id] ?? { unhashable: "its function is unknown" };
    if ("digest" in found) code = found;
    else
      [unhashable, code] = [
        found.unhashable,
        { digest: description?.files.map(({ digest }) => digest), variables: [] },
      ];
  }

  const inputs: Record<string, unknown> = { ...request.inputs };
  for (const [name, value] of Object.entries(request.inputs)) {
    if (component.inputs[name].type.kind !== "artifact") continue;
    const contents = artifactsIn(value).map(async (artifact) => {
      const path = store.pathOf(artifact.uri);
      if (path === undefined) unhashable ??= `its input "${name}" is not on this machine`;
      return [path === undefined ? artifact.uri : await digests.of(path, artifact), artifact.metadata];
    });
    inputs[name] = await Promise.all(contents);
  }

  // The id is a position in the module, and a description changes no result.
  const { id: _, ...how } = { id: undefined, ...implementation };
  const ports = [component.inputs, component.outputs].map((side) =>
    byName(side).map(([name, { type }]) => [name, type]),
  );
  const own = "env" in implementation ? (implementation.env ?? {}) : {};
  // An input may be the name to look up.
  const given = Object.values(request.inputs).flat();
  const words = [...code.variables, ...given.filter((value) => typeof value === "string")];
  const inherited = variablesNamed(words, host.env).filter((name) => !Object.hasOwn(own, name));
  const environment = inherited.map((name) => [name, host.env[name]]);
  const parts = [
    component.name,
    ports,
    how,
    code.digest,
    environment,
    byName(inputs),
    request.place,
    request.cache?.key,
  ];
  return { key: digestOf(JSON.stringify(parts)), unhashable };
}

function byName<Value>(record: Readonly<Record<string, Value>>): [string, Value][] {
  return Object.entries(record).sort(([one], [other]) => (one < other ? -1 : 1));
}

/** On this machine, a command's code is its program and the files that it names, such as `train.py`. */
async function commandCode(
  { command, args, env }: ContainerImplementation,
  { digests, host, bundle }: KeySources,
): Promise<{ digest: JsonValue; variables: string[] }> {
  const parts = [...command, ...args].flatMap(leavesOf);
  const words = parts.filter((part) => typeof part === "string");
  const facts = parts.flatMap((part) =>
    typeof part !== "string" && part.kind === "run-fact" ? host.runFact(part.name) : [],
  );
  const folders = (env?.PATH ?? host.env.PATH ?? "").split(delimiter);
  const program = folders
    .map((folder) => join(folder, words[0] ?? ""))
    .find((path) => sizeOf(path) !== undefined);
  const named = words.flatMap((word) =>
    word.length < 4096 ? [word, ...word.split(/[\s"'=;]+/).slice(0, 64)] : [],
  );
  const files = [...new Set([program ?? [], ...named].flat())].filter((path) => sizeOf(path) !== undefined);
  const contents = files.map(async (path) => {
    const size = sizeOf(path) ?? 0;
    if (size <= MAX_NAMED_FILE_BYTES) return digests.of(resolve(path)).catch(() => size);
    return path === program || path === words[0] ? size : [size, statSync(path).mtimeMs];
  });
  return {
    digest: [facts, await Promise.all(contents), bundle === undefined ? null : await digests.of(bundle)],
    variables: [...words, ...files.map(scriptAt)].flatMap(wordsIn),
  };
}

/** A file's text, unless it is large, binary or unreadable. */
function scriptAt(path: string): string {
  try {
    const size = sizeOf(path) ?? Infinity;
    const bytes = size <= MAX_SCRIPT_BYTES ? readFileSync(path) : undefined;
    return bytes && !bytes.includes(0) ? bytes.toString() : "";
  } catch {
    return "";
  }
}

function leavesOf(part: CommandPart): CommandPart[] {
  if (typeof part === "string") return [part];
  if (part.kind === "concat") return part.parts.flatMap(leavesOf);
  return part.kind === "if-present" ? [...part.then, ...(part.else ?? [])].flatMap(leavesOf) : [part];
}

function sizeOf(path: string): number | undefined {
  try {
    const found = statSync(path, { throwIfNoEntry: false });
    return found?.isFile() && found.size > 0 ? found.size : undefined;
  } catch {
    // The word is no possible path.
    return undefined;
  }
}
