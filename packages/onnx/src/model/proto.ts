// The part of ONNX's schema that Weft writes, and its encoding. Field numbers are those of onnx.proto.
import { type DType, DYNAMIC, type Shape, type TypedArray } from "@weft/core";
import protobuf, { type Writer } from "protobufjs/minimal.js";

/** The first with bitwise operators, and with `max` as a scatter's reduction. */
const OPSET = 18;
const IR_VERSION = 8;

/** ONNX counts shapes and indices in int64, which Weft itself does not have. */
export type Element = DType | "int64";

export const ELEMENT_CODES: Readonly<Record<Element, number>> = {
  float32: 1,
  uint8: 2,
  int32: 6,
  int64: 7,
  bool: 9,
  float64: 11,
  uint32: 12,
};

export interface Elements {
  readonly shape: Shape;
  readonly data: TypedArray | BigInt64Array;
}

export interface Port {
  readonly name: string;
  readonly dtype: Element;
  readonly shape: Shape;
}

export type Attribute = number | string | readonly number[] | GraphProto;

export interface NodeProto {
  readonly op: string;
  readonly name: string;
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  readonly attributes: Readonly<Record<string, Attribute>>;
  readonly note?: string;
}

export interface GraphProto {
  readonly name: string;
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  readonly nodes: readonly NodeProto[];
  readonly initializers?: readonly (Port & Elements)[];
}

export function isGraph(attribute: Attribute): attribute is GraphProto {
  return typeof attribute === "object" && "nodes" in attribute;
}

/** A protobuf message's fields, as they are added. */
class Message {
  readonly #writer: Writer;

  constructor(writer: Writer) {
    this.#writer = writer;
  }

  integer(field: number, value: number): void {
    this.#writer.uint32(field << 3).int64(value);
  }

  text(field: number, value: string): void {
    this.#delimited(field).string(value);
  }

  bytes(field: number, value: Uint8Array): void {
    this.#delimited(field).bytes(value);
  }

  nested(field: number, fill: () => void): void {
    this.#delimited(field).fork();
    fill();
    this.#writer.ldelim();
  }

  #delimited(field: number): Writer {
    return this.#writer.uint32((field << 3) | 2);
  }
}

export function encodeModel(graph: GraphProto): Uint8Array {
  const writer = protobuf.Writer.create();
  const model = new Message(writer);
  model.integer(1, IR_VERSION);
  model.text(2, "weft");
  model.nested(7, () => writeGraph(model, graph));
  model.nested(8, () => {
    model.text(1, "");
    model.integer(2, OPSET);
  });
  return writer.finish();
}

function writeGraph(out: Message, { name, inputs, outputs, nodes, initializers = [] }: GraphProto): void {
  for (const node of nodes) out.nested(1, () => writeNode(out, node));
  out.text(2, name);
  for (const { name, dtype, shape, data } of initializers) {
    out.nested(5, () => {
      for (const size of shape) out.integer(1, size);
      out.integer(2, ELEMENT_CODES[dtype]);
      out.text(8, name);
      out.bytes(9, new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
    });
  }
  for (const port of inputs) out.nested(11, () => writePort(out, port));
  for (const port of outputs) out.nested(12, () => writePort(out, port));
}

function writePort(out: Message, { name, dtype, shape }: Port): void {
  const writeSizes = (): void => {
    // A dimension with neither a value nor a name is unknown.
    for (const size of shape) out.nested(1, () => (size === DYNAMIC ? undefined : out.integer(1, size)));
  };
  out.text(1, name);
  out.nested(2, () =>
    out.nested(1, () => {
      out.integer(1, ELEMENT_CODES[dtype]);
      out.nested(2, writeSizes);
    }),
  );
}

function writeNode(out: Message, { op, name, inputs, outputs, attributes, note }: NodeProto): void {
  for (const input of inputs) out.text(1, input);
  for (const output of outputs) out.text(2, output);
  out.text(3, name);
  out.text(4, op);
  for (const [key, value] of Object.entries(attributes)) out.nested(5, () => writeAttribute(out, key, value));
  if (note) out.text(6, note);
}

const ATTRIBUTE_KINDS = { int: 2, string: 3, graph: 5, ints: 7 } as const;

function writeAttribute(out: Message, name: string, value: Attribute): void {
  out.text(1, name);
  if (typeof value === "number") {
    out.integer(3, value);
    out.integer(20, ATTRIBUTE_KINDS.int);
  } else if (typeof value === "string") {
    out.text(4, value);
    out.integer(20, ATTRIBUTE_KINDS.string);
  } else if (isGraph(value)) {
    out.nested(6, () => writeGraph(out, value));
    out.integer(20, ATTRIBUTE_KINDS.graph);
  } else {
    for (const item of value) out.integer(8, item);
    out.integer(20, ATTRIBUTE_KINDS.ints);
  }
}
