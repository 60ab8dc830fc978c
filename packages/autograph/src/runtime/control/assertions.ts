import { settle, Text } from "@weft/core/internal";
import { requireFeature } from "../refusals.ts";
import { constructorArgument, makeError } from "../text.ts";
import { branch, truth } from "./conditions.ts";

/** An assertion. Its message may be an error to throw as it is, or a string with symbolic values in it. */
export function requireThat(condition: unknown, message: unknown, error: (message: string) => Error): void {
  const holds = truth(condition);
  if (typeof holds !== "boolean") requireFeature("asserts", "An assertion on a symbolic value");
  const fail = (): never => {
    if (message instanceof Error) throw message;
    const text = message instanceof Text ? message : settle(message ?? "Assertion failed.");
    throw makeError(() => error(constructorArgument(text) as string));
  };
  branch(holds, () => undefined, fail);
}
