// How a number is held without float64. It has three parts: its float32, an int32, and whether it is whole.
// - A whole number's int32 is its low 32 bits. With the float32, that tells any safe integer exactly.
// - Any other's int32 is its integer part, which is exact wherever that fits.
// Across the edge of a graph, the parts lie side by side along a new last axis of one int32 tensor.
import type { HostArray, TensorType, Value } from "@weft/core";
import type { Emitter } from "../ir/emitter.ts";

export interface Parts {
  readonly float: Value;
  readonly int: Value;
  readonly whole: Value;
}

const COUNT = 3;

export function packedType(type: TensorType): TensorType {
  return type.dtype === "float64" ? { dtype: "int32", shape: [...type.shape, COUNT] } : type;
}

export function packArray(array: HostArray): HostArray {
  const data = new Int32Array(COUNT * array.data.length);
  const floats = new Float32Array(data.buffer);
  array.data.forEach((number, at) => {
    floats[COUNT * at] = number;
    data[COUNT * at + 1] = number;
    data[COUNT * at + 2] = Number(Number.isSafeInteger(number));
  });
  return { ...packedType(array), data };
}

export function unpackArray({ shape, data }: HostArray): HostArray {
  const floats = new Float32Array(data.buffer, data.byteOffset, data.length);
  const numbers = Float64Array.from({ length: data.length / COUNT }, (_, at) => {
    const [float, int, whole] = [floats[COUNT * at], data[COUNT * at + 1], data[COUNT * at + 2]];
    const correction = whole ? (int - (float | 0)) | 0 : 0;
    // Adding 0 would lose the sign of -0.
    return correction === 0 ? float : float + correction;
  });
  return { dtype: "float64", shape: shape.slice(0, -1), data: numbers };
}

export function constantParts(emitter: Emitter, array: HostArray): Parts {
  const { shape, data } = array;
  const whole = Uint8Array.from(data, (number) => Number(Number.isSafeInteger(number)));
  return {
    float: emitter.constant({ dtype: "float32", shape, data: new Float32Array(data) }),
    int: emitter.constant({ dtype: "int32", shape, data: new Int32Array(data) }),
    whole: emitter.constant({ dtype: "bool", shape, data: whole }),
  };
}

export function pack(emitter: Emitter, { float, int, whole }: Parts): Value {
  const { shape } = float.type;
  const words = [emitter.emit({ op: "bitcast", dtype: "int32" }, [float]), int, emitter.cast(whole, "int32")];
  const columns = words.map((word) => emitter.reshape(word, [...shape, 1]));
  return emitter.emit({ op: "concat", axis: shape.length }, columns);
}

export function unpack(emitter: Emitter, packed: Value): Parts {
  const shape = packed.type.shape.slice(0, -1);
  const word = (at: number): Value => emitter.reshape(emitter.narrow(packed, shape.length, at, 1), shape);
  return {
    float: emitter.emit({ op: "bitcast", dtype: "float32" }, [word(0)]),
    int: word(1),
    whole: emitter.cast(word(2), "bool"),
  };
}
