// Names that every target accepts, made from the ones that people gave.

/** Lower-case letters, digits and hyphens, starting with a letter, as Kubernetes wants. */
export function slug(text: string, fallback = "task"): string {
  const words = text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/([a-z\d])([A-Z])/g, "$1-$2")
    .toLowerCase()
    .replace(/[^a-z\d]+/g, "-");
  const trimmed = words.slice(0, 48).replace(/^-|-$/g, "");
  return /^[a-z]/.test(trimmed) ? trimmed : [fallback, trimmed].filter(Boolean).join("-");
}

/** Hands out each name once: `train`, then `train-2`. */
export class Names {
  readonly #taken: Set<string>;
  readonly #counts = new Map<string, number>();

  constructor(taken: Iterable<string> = []) {
    this.#taken = new Set(taken);
  }

  take(wanted: string): string {
    let count = this.#counts.get(wanted) ?? 1;
    let name = wanted;
    while (this.#taken.has(name)) name = `${wanted}-${++count}`;
    this.#counts.set(wanted, count);
    this.#taken.add(name);
    return name;
  }
}
