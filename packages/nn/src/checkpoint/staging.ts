import { refuse } from "@weft/tensor/internal";

/**
 * What saving or loading returns during a trace, where it would happen once instead of at each call. The trace
 * itself throws the refusal, so the promise never settles: nobody could be there to catch it.
 */
export function refuseStaging(caller: string): Promise<never> {
  refuse(`${caller} cannot be part of a compiled function.`, "Call it between the compiled steps.");
  return new Promise(() => undefined);
}
