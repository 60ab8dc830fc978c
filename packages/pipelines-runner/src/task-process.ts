// The program that runs components' functions. It imports the pipeline's module once, then serves one task at a time.
import { messageOf, WeftError } from "@weft/core/internal/environment";
import { type BuiltPipeline, PipelineError, requireJson } from "@weft/core/internal/pipeline";
import { setImmediate } from "node:timers/promises";
import { inspect } from "node:util";
import { loadPipeline } from "./processes/load-pipeline.ts";
import type { Replies, Reply, Request, Requests } from "./processes/protocol.ts";

// A task may replace these.
const writers = [process.stdout, process.stderr].map((stream) => stream.write.bind(stream));
const send = process.send?.bind(process);
// Through one pipe, a task's messages and errors stay in their order.
process.stderr.write = writers[0];

let pipeline: BuiltPipeline;
let environment: NodeJS.ProcessEnv;
let workingFolder: string;

async function load(request: Requests["load"]): Promise<Replies["load"]> {
  const loaded = await loadPipeline(request);
  pipeline = loaded.pipeline;
  for (const name of [...request.secrets, ...loaded.secrets]) Reflect.deleteProperty(process.env, name);
  environment = { ...process.env };
  workingFolder = process.cwd();
  return { description: loaded.description };
}

async function run({ id, parameters, context, secrets }: Requests["run"]): Promise<Replies["run"]> {
  const found = pipeline.functions.get(id);
  if (!found) {
    throw new PipelineError(`Importing the pipeline again did not give the component "${id}".`, {
      fix: "Make the module build the same pipeline each time.",
      site: null,
    });
  }
  Object.assign(process.env, secrets);
  try {
    const outputs = await found.execute(parameters, context);
    const metadata = Object.entries(context.outputs).map(([name, { metadata }]) => {
      requireJson(metadata, `The metadata of the output "${name}"`);
      return [name, metadata] as const;
    });
    return { parameters: outputs, metadata: Object.fromEntries(metadata) };
  } finally {
    for (const name of Object.keys(process.env))
      if (!(name in environment)) Reflect.deleteProperty(process.env, name);
    for (const [name, value] of Object.entries(environment))
      if (process.env[name] !== value) process.env[name] = value;
    process.chdir(workingFolder);
  }
}

async function answer(request: Request): Promise<Replies[keyof Replies]> {
  switch (request.kind) {
    case "load":
      return load(request);
    case "check":
      return { arguments: pipeline.checkArguments(request.arguments) };
    case "run":
      return run(request);
  }
}

/** Timers, sockets and the like. A pipe of this process's own counts only while it is written to. */
function openHandles(): number {
  return process.getActiveResourcesInfo().filter((kind) => !/^(?:Pipe|SimpleWrite|Write)Wrap$/.test(kind))
    .length;
}

/** Frames in Node and in the pipeline packages say nothing about the user's error. */
function withoutOwnFrames(text: string): string {
  return text.replace(
    /\n +at .*(?:node:internal|[/\\]pipelines-(?:dsl|runner)[/\\](?:dist|src)[/\\]).*?( \{)?$/gm,
    "$1",
  );
}

async function serve(request: Request): Promise<void> {
  const before = openHandles();
  let isSpent = false;
  let stop!: (error: unknown) => void;
  const stopped = new Promise<never>((_, reject) => (stop = reject));
  const onCrash = (error: unknown): void => ((isSpent = true), stop(error));
  const onStall = (): void =>
    stop(new PipelineError("It awaits a promise that nothing can settle.", { site: null }));
  process.on("uncaughtException", onCrash).on("beforeExit", onStall);
  // With the channel to the runner not counted, an empty event loop means a stall.
  process.channel?.unref();

  let outcome: Pick<Reply<unknown>, "value" | "error">;
  try {
    outcome = { value: await Promise.race([answer(request), stopped]) };
    // A rejection that nobody handles comes up a turn later, and is this task's.
    await Promise.race([setImmediate(), stopped]);
  } catch (error) {
    const isExplained = error instanceof WeftError;
    if (request.kind === "run" || !isExplained)
      writers[0](`${isExplained ? error.message : withoutOwnFrames(inspect(error))}\n`);
    outcome = {
      error: error instanceof Error && !isExplained ? `${error.name}: ${error.message}` : messageOf(error),
    };
  }
  // Handles take a turn to close.
  for (let turn = 0; turn < 2 && openHandles() > before; turn++) await setImmediate();
  isSpent ||= request.kind === "run" && openHandles() > before;
  process.off("uncaughtException", onCrash).off("beforeExit", onStall);
  process.channel?.ref();
  for (const write of writers) write(request.marker);
  send?.({ ...outcome, marker: request.marker, isSpent } satisfies Reply<unknown>);
}

process.on("message", (request: Request) => void serve(request));
process.on("disconnect", () => process.exit(1));
