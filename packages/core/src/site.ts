// Finds the line of the user's program that Weft is working for.

/** A place in the user's source. Lines and columns count from 1. */
export interface Site {
  readonly file: string;
  readonly line: number;
  readonly column: number;
  /** The op or layer that was called there, which a run-time error names in place of its primitives. */
  readonly callee?: string;
}

/** Where staged code is now. Converted code keeps it up to date during a trace; outside one it is empty. */
export const cursor: { site: Site | undefined; scope: string | undefined } = {
  site: undefined,
  scope: undefined,
};

/** `file:line:column` */
export function formatSite(site: Site): string {
  return `${site.file}:${site.line}:${site.column}`;
}

const FRAME = /(?:\(|at (?:async )?|@(?=\w+:\/\/))((?:[a-z]+:\/\/|\/|[A-Za-z]:\\).*?):(\d+):(\d+)\)?$/;

/** The folder that holds Weft's packages, installed or in a checkout. Empty in a bundle. */
const PACKAGES = packagesAround(ownUrl());

function ownUrl(): string {
  // A CommonJS bundle has no `import.meta`. The `try` tells the bundler that this is expected.
  try {
    return import.meta.url;
  } catch {
    return "";
  }
}

function packagesAround(ownLocation: string): string {
  return pathOf(/^(.*\/)core\/(?:src|dist)\/site\.[jt]s/.exec(ownLocation)?.[1] ?? "");
}

function pathOf(location: string): string {
  return location.startsWith("file://") ? decodeURIComponent(location.slice("file://".length)) : location;
}

/** Whether a file is a dependency's or Weft's own, and so not the user's. */
export function isLibraryFile(location: string): boolean {
  return isLibraryOf(PACKAGES, location);
}

function isLibraryOf(packages: string, location: string): boolean {
  const file = pathOf(location).replaceAll("\\", "/");
  if (file.includes("/node_modules/")) return true;
  return (
    packages !== "" &&
    file.startsWith(packages) &&
    /^(?:backends\/)?[^/]+\/(?:src|dist|bin)\//.test(file.slice(packages.length))
  );
}

/** The user's current line: the staged one during a trace, or else the innermost on the stack (slow). */
export function userSite(): Site | undefined {
  if (cursor.site) return cursor.site;
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 100;
  const { stack = "" } = new Error();
  Error.stackTraceLimit = limit;
  // The first frame is this one. In a bundle, it shows where source maps put Weft, or else that there are none.
  let own: string | undefined;
  for (const frame of stack.split("\n")) {
    const match = FRAME.exec(frame);
    own ??= match?.[1];
    if (match && own && match[1] !== own && !isLibraryOf(PACKAGES || packagesAround(own), match[1])) {
      return { file: pathOf(match[1]), line: Number(match[2]), column: Number(match[3]) };
    }
  }
  return undefined;
}
