// One attempt as a function or a command sees it: parameters, and the places of files.
import type { ArtifactValue, CommandResult, ComponentSpec } from "@weft/core/internal/pipeline";
import type { TaskRequest, Values } from "../interpreter/engine.ts";
import type { Output } from "../processes/task-worker.ts";

export interface Job {
  readonly request: TaskRequest;
  readonly component: ComponentSpec;
  readonly parameters: Values;
  /** Those that are present. The URI of one on this machine is its path. */
  readonly inputs: Readonly<Record<string, readonly ArtifactValue[]>>;
  /** The path for each output artifact. */
  readonly outputs: Readonly<Record<string, string>>;
  /** A folder for anything else, which is not made beforehand, and is removed afterwards. */
  readonly scratch: string;
  readonly secrets: Readonly<Record<string, string>>;
  readonly output: Output;
  /** Aborts on an interruption. */
  readonly signal: AbortSignal;
  /** Starts the clock of the timeout. What it returns aborts when that runs out, or on an interruption. */
  begin(): AbortSignal;
}

export interface Product extends CommandResult {
  /** Whether the code that ran may not be the code that the cache key stands for. */
  readonly isStale?: boolean;
}

/** A port's name may be any text, and is no safe name for a file. */
export function fileNameOf(port: string, position: number): string {
  return /^[a-z0-9_-]{1,80}$/.test(port) ? port : `${port.replace(/[^\w-]+/g, "_").slice(0, 60)}.${position}`;
}
