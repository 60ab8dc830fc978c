import { overload } from "@weft/core";
import { isTracing, snapshot, TensorObject } from "../../runtime/index.ts";
import { present } from "../../runtime/template.ts";
import { unwrap, wrap } from "../../runtime/tensor.ts";
import { log } from "../effects.ts";

/** A scalar is shown as its number, as it is from a compiled function. */
function shown(value: unknown): unknown {
  if (!(value instanceof TensorObject) || value.shape.length > 0) return value;
  return present(unwrap(snapshot(wrap(value))), value.weakness, "shown");
}

overload(
  "print",
  TensorObject,
)((values, write) => {
  if (isTracing()) log(values, write);
  else write(values.map(shown));
});
