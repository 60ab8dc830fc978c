// `has` and `get` of a Map or a Set. A symbolic scalar finds a key that it equals, as `===` would.
import { ABSENT, OneSided, Unsettled } from "@weft/core/internal";
import { onEachSide } from "../control/conditions.ts";
import { forEach } from "../control/for-each.ts";
import { isAnonymous, isOverloaded, isSymbolic, plainIfKnown } from "../dispatch.ts";
import { binary, typeOf } from "../operators.ts";
import { guardEntries, type Kind, readEntry } from "../state/collections.ts";

/** Gives what `use` makes of the key's entry, or of `ABSENT`. */
export function lookUp(kind: Kind, owner: object, key: unknown, use: (value: unknown) => unknown): unknown {
  if (Unsettled.is(key) && key instanceof OneSided)
    return onEachSide(key, (side) => lookUp(kind, owner, side, use));
  const entry =
    isAnonymous(key) && typeOf(key) !== "object" && isSymbolic(plainIfKnown(key))
      ? ABSENT
      : readEntry(kind, owner, key);
  if (entry !== ABSENT || !isOverloaded(key) || !(owner instanceof Map || owner instanceof Set))
    return use(entry);
  const type = typeOf(key);
  const mayEqual = (one: unknown): boolean =>
    typeof one === "number" ||
    (/^(?:string|boolean)$/.test(typeof one) && (typeof one === type || isSymbolic(type)));
  const isKey = (one: unknown): unknown =>
    Number.isNaN(one) ? binary("!==", key, key) : binary("===", key, one);
  return forEach([...guardEntries(owner).keys()].filter(mayEqual), isKey, {
    found: (one) => use(readEntry(kind, owner, one)),
    otherwise: use(ABSENT),
  });
}
