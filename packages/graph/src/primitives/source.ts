// Where values begin, and where derivatives end.
import { ARRAY_CLASS, DYNAMIC, formatType, GraphError, isDynamic, sizeOf } from "@weft/core";
import { checkCount, checkScalar, checkShape } from "./checks.ts";
import type { Table } from "./rules.ts";

export const SOURCE: Table<"constant" | "iota" | "stopGradient"> = {
  constant: {
    type({ op, value }, inputs) {
      checkCount(op, inputs, 0);
      const { dtype, shape, data } = value;
      checkShape(op, shape);
      const fits = data.length === sizeOf(shape) && data[Symbol.toStringTag] === ARRAY_CLASS[dtype].name;
      if (isDynamic(shape) || !fits) {
        throw new GraphError(
          `${op}: a ${data[Symbol.toStringTag]} of ${data.length} elements is no ${formatType(value)}.`,
        );
      }
      return { dtype, shape };
    },
  },
  iota: {
    type({ op, size }, inputs) {
      checkCount(op, inputs, size === DYNAMIC ? 1 : 0);
      if (size === DYNAMIC) checkScalar(op, "the length", inputs[0], "int32");
      return { dtype: "int32", shape: checkShape(op, [size]) };
    },
  },
  stopGradient: {
    type({ op }, inputs) {
      checkCount(op, inputs, 1);
      return { dtype: inputs[0].dtype, shape: inputs[0].shape };
    },
    batch: (e, node, [x]) => e.emit(node, [x.value]),
  },
};
