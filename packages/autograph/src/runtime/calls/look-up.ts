// `has` and `get` of a Map or a Set. A symbolic scalar finds a number that it equals, as `===` would.
import { ABSENT } from "@weft/core";
import { forEach } from "../control/for-each.ts";
import { isAnonymous, isOverloaded, isSymbolic, plainIfKnown } from "../dispatch.ts";
import { binary, typeOf } from "../operators.ts";
import { guardEntries, type Kind, readEntry } from "../state/collections.ts";

/** Gives what `use` makes of the key's entry, or of `ABSENT`. */
export function lookUp(kind: Kind, owner: object, key: unknown, use: (value: unknown) => unknown): unknown {
  const entry =
    isAnonymous(key) && typeOf(key) !== "object" && isSymbolic(plainIfKnown(key))
      ? ABSENT
      : readEntry(kind, owner, key);
  if (entry !== ABSENT || !isOverloaded(key) || !(owner instanceof Map || owner instanceof Set))
    return use(entry);
  const numbers = [...guardEntries(owner).keys()].filter((one) => typeof one === "number");
  const isKey = (number: unknown): unknown =>
    Number.isNaN(number) ? binary("!==", key, key) : binary("===", key, number);
  return forEach(numbers, isKey, {
    found: (number) => use(readEntry(kind, owner, number)),
    otherwise: use(ABSENT),
  });
}
