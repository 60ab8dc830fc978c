// This package is not converted, so it tells the journal itself about the fields that a user may change
// between calls of a compiled function. Outside a trace, these are plain reads and writes.
import { journal, settle } from "@weft/core/internal";

/** During a trace, a number that has changed before comes back as a traced one. */
export function read<Owner extends object, Key extends keyof Owner>(owner: Owner, key: Key): Owner[Key] {
  const isCurrent = Array.isArray(owner) && !journal.watchesElements(owner);
  return settle(isCurrent ? owner[key] : journal.get(owner, key)) as Owner[Key];
}

export function write<Owner extends object, Key extends keyof Owner>(
  owner: Owner,
  key: Key,
  value: Owner[Key],
): void {
  journal.set(owner, key, value);
}
