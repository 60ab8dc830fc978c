import { truth } from "./conditions.ts";
import { Frame } from "./frame.ts";

const SPEC = { break: 1, continue: 2 };

/**
 * A staged `for…of` for code that is not converted. It ends at the first item for which `stop` gives something
 * true, and then gives `found()`, or else `undefined`. State that `stop` changes must be in the journal.
 */
export function forEach(
  iterable: unknown,
  stop: (item: unknown) => unknown,
  { found, otherwise }: { found?: (item: unknown) => unknown; otherwise?: unknown } = {},
): unknown {
  const frame = new Frame();
  try {
    for (const step of frame.forOf(iterable, SPEC)) {
      const { item } = step as { item: unknown };
      attempt(frame, () => {
        for (const stops of frame.if(truth(stop(item))))
          if (stops) attempt(frame, () => frame.return(found?.(item)));
      });
    }
    if (!frame.isJumping) frame.return(otherwise);
  } catch (error) {
    frame.threw(error);
  }
  return frame.leave();
}

function attempt(frame: Frame, part: () => void): void {
  try {
    part();
  } catch (error) {
    frame.threw(error);
  }
}
