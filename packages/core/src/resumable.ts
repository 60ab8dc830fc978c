/** The key of the method by which a checkpoint restores something that is not a tensor. */
export const RESUME = Symbol("weft.resume");

/** Something with a position that a checkpoint saves, such as a dataset's iterator. */
export interface Resumable {
  /** The position, as JSON that carries its own version. */
  getState(): unknown;
  /** Throws if a saved position does not fit. Otherwise it gives the change, which cannot fail, to be made later. */
  [RESUME](state: unknown): () => void;
}

export function isResumable(value: unknown): value is Resumable {
  return typeof value === "object" && value !== null && RESUME in value;
}
