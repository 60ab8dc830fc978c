import { formatSite, type Site, userSite } from "./site.ts";

/** What an error of Weft's may say besides its cause. */
export interface ErrorDetails {
  /** What to write or do instead, as a sentence. */
  readonly fix?: string;
  /** The user's line. Left out, it is the line that is running now; `null` means that no line is to blame. */
  readonly site?: Site | null;
  readonly cause?: unknown;
}

/** The base of Weft's errors. Its message gives the cause, then the user's line, then the fix. */
export class WeftError extends Error {
  override name = "WeftError";
  readonly site: Site | undefined;

  constructor(problem: string, details: ErrorDetails = {}) {
    const site = details.site === null ? undefined : (details.site ?? userSite());
    const lines = [problem];
    if (site) lines.push(`  at ${formatSite(site)}`);
    if (details.fix) lines.push(details.fix);
    super(lines.join("\n"), "cause" in details ? { cause: details.cause } : undefined);
    this.site = site;
  }
}

/** An argument or option is of the wrong kind or out of its range. */
export class ArgumentError extends WeftError {
  override name = "ArgumentError";
}

/** Shapes do not fit an op. */
export class ShapeError extends WeftError {
  override name = "ShapeError";
}

/** An op does not take a dtype. */
export class DTypeError extends WeftError {
  override name = "DTypeError";
}

/** An index is out of range. */
export class IndexError extends WeftError {
  override name = "IndexError";
}

/** A tensor is past the size limit, or the device has no room for it. */
export class OutOfMemoryError extends WeftError {
  override name = "OutOfMemoryError";
}

/** Code cannot become a graph that does what it does. */
export class StagingError extends WeftError {
  override name = "StagingError";
}

/** A graph breaks the rules of its primitives. */
export class GraphError extends WeftError {
  override name = "GraphError";
}

/** A backend is unknown, cannot start, or cannot compile or run a graph. */
export class BackendError extends WeftError {
  override name = "BackendError";
}

/** Ctrl-C has stopped a compiled loop. */
export class InterruptedError extends WeftError {
  override name = "InterruptedError";
}

/** A name or class is registered twice, or not at all. */
export class RegistryError extends WeftError {
  override name = "RegistryError";
}

/** A file is damaged, past a limit, of an unknown version, or does not fit what it is loaded into. */
export class FormatError extends WeftError {
  override name = "FormatError";
}

/** The operating system refused to read or write a file. */
export class FileError extends WeftError {
  override name = "FileError";
  /** The system's name for the cause, such as `ENOENT`. */
  readonly code: string | undefined;

  constructor(problem: string, details: ErrorDetails = {}) {
    super(problem, details);
    const { cause } = details;
    this.code = cause instanceof Error && "code" in cause ? String(cause.code) : undefined;
  }
}

/** The message of anything that was thrown. */
export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}
