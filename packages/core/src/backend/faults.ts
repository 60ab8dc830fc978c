import { IndexError, InterruptedError, OutOfMemoryError, ShapeError, type WeftError } from "../errors.ts";
import { cursor, type Site } from "../site.ts";

/** What can go wrong while a valid graph runs. Each has two numbers, named in `faultError`. */
export type Fault = "index" | "lengths" | "reshape" | "negativeLength" | "memory";

/** The error for a loop that Ctrl-C has stopped. */
export function interruptedError(loop: { readonly site?: Site }): InterruptedError {
  return new InterruptedError("Ctrl-C stopped a compiled loop. No variable was changed.", {
    site: loop.site ?? cursor.site,
    fix: "If it should have ended by itself, check its test.",
  });
}

/** The error for a fault in a node, so that it reads the same on every backend. */
export function faultError(
  node: { readonly op: string; readonly site?: Site },
  fault: Fault,
  a: number,
  b: number,
): WeftError {
  const site = node.site ?? cursor.site;
  const op = site?.callee ?? node.op;
  switch (fault) {
    case "index":
      return new IndexError(`${op}: index ${a} is out of range for an axis of size ${b}.`, {
        site,
        fix: "Indices and class labels count from 0. Correct the index or the size, or test the index first.",
      });
    case "lengths":
      return new ShapeError(`${op}: the leading dimensions turned out to be ${a} and ${b}.`, {
        site,
        fix: "Give both sides the same number of rows.",
      });
    case "reshape":
      return new ShapeError(
        `${op}: there turned out to be ${a} elements, which do not fit a shape of ${b}.`,
        {
          site,
          fix: "Check the length of the list before this line.",
        },
      );
    case "negativeLength":
      return new ShapeError(`${op}: the length turned out to be ${a}.`, {
        site,
        fix: "Make sure that it is 0 or more.",
      });
    case "memory":
      return new OutOfMemoryError(`${op}: there is no room for ${a} elements of ${b} bytes.`, {
        site,
        fix: "Use smaller tensors, or check that the loop around this line ends.",
      });
  }
}
