// Two copies of this package are two containers, and a plugin that registers with one is missing from the other.
// Every copy, of every version, notes its backends in one global list, so that each can say where a missing one went.

export interface Sighting {
  readonly name: string;
  readonly priority: number;
  /** Stands for a copy. A folder does not, since bundles have none. */
  readonly copy: symbol;
  readonly folder: string;
}

const THIS_COPY = Symbol("this copy");
const KEY = Symbol.for("weft.backends");
const sightings = ((globalThis as { [KEY]?: Sighting[] })[KEY] ??= []);

/** Empty in a bundle, where `import.meta` is missing or is the bundle's. */
function ownFolder(): string {
  try {
    return decodeURIComponent(
      /^file:\/\/(.*)\/(?:src|dist)\/backend\/copies\.[jt]s$/.exec(import.meta.url)?.[1] ?? "",
    );
  } catch {
    return "";
  }
}

export function noteBackend(name: string, priority: number): void {
  sightings.push({ name, priority, copy: THIS_COPY, folder: ownFolder() });
}

/** The backends that other copies have, by name. */
export function backendsElsewhere(): Map<string, Sighting> {
  return new Map(
    sightings.filter(({ copy }) => copy !== THIS_COPY).map((sighting) => [sighting.name, sighting]),
  );
}

export function describeElsewhere({ folder }: Sighting): string {
  const places =
    folder && folder !== ownFolder() ? `, in ${folder}, while the program uses ${ownFolder()}` : "";
  return (
    `It registered with a second copy of @weft/core${places}.\n` +
    "A plugin must have @weft/core as a peer dependency, and must not bundle it. `npm ls @weft/core` shows the " +
    "copies, and `npm dedupe` may merge them. Install a plugin from a tarball, since a linked folder keeps its own copy."
  );
}
