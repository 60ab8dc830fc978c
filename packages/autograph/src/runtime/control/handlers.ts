// The `try` statements that are running. A throw under a symbolic condition ends the whole run, so it must know
// what it would have passed on its way out.
import { journal, type Tracer, type TryRegion } from "@weft/core/internal";
import { refusal } from "../refusals.ts";

export interface Handler {
  readonly kind: "catch" | "finally";
  /** The `finally` block, if it can run away from its place. */
  readonly finalizer?: () => void;
  /** A `try` around a whole compiled call catches at run time, like any other. */
  readonly tracer: Tracer | undefined;
  /** Set if the tracer records the statement itself. */
  readonly region?: TryRegion;
}

/** Outermost first. A function that is suspended takes its own along. */
export const handlers: Handler[] = [];

/** Runs the `finally` blocks that a staged throw passes, in its region. */
export function unwindForStagedThrow(): void {
  const passed = handlers.filter((handler) => handler.tracer === journal.tracer);
  if (passed.some((handler) => handler.kind === "catch")) {
    throw refusal(
      "This throws under a symbolic condition, inside a `try` with a `catch`, which cannot be staged.",
      "Use `if` and `else` in its place, or catch the error around the call of the compiled function.",
    );
  }
  const all = [...handlers];
  try {
    for (const handler of passed.reverse()) {
      if (handler.region) continue;
      if (!handler.finalizer) {
        throw refusal(
          "This throws under a symbolic condition, inside a `try` whose `finally` jumps, yields or awaits.",
          "Move that out of the `finally` block.",
        );
      }
      handlers.length = all.indexOf(handler);
      handler.finalizer();
    }
  } finally {
    handlers.splice(0, handlers.length, ...all);
  }
}
