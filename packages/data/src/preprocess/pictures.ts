// Image ops that follow each other hand on a `Picture`, and only the last of them computes pixels. No other op, and
// no caller, ever sees one.
import { DTypeError, formatShape, ShapeError } from "@weft/core";
import type { Keywords } from "@weft/registry";
import { constant, type Tensor } from "@weft/tensor/internal";
import type { Jpeg } from "../images/jpeg/file.ts";
import { Picture } from "../images/picture.ts";
import { asTensor, type Example } from "./example.ts";
import { defineOp, keyed, type PreprocessOp, type ValueOp, withKeyParameters } from "./op.ts";

const deferring = new WeakMap<PreprocessOp, PreprocessOp>();

/** The form of an op that leaves pictures in the example, if it is one that takes them. */
export function deferringForm(op: PreprocessOp | undefined): PreprocessOp | undefined {
  return op && deferring.get(op);
}

/** The files in an example that are yet to be decoded. */
export function filesIn(example: Example): Jpeg[] {
  return Object.values(example).flatMap((value) => (value instanceof Picture && value.file) || []);
}

/** Registers a keyed op that may be given a picture, and may give one. */
export function definePictureOp(
  name: string,
  params: string,
  create: (args: Keywords) => ValueOp<unknown>,
): void {
  defineOp(name, withKeyParameters({ params }).params ?? "", (args) => {
    const change = keyed(args, create);
    const deferred: PreprocessOp = async (example, context) => markShared(await change(example, context));
    const op: PreprocessOp = async (example, context) => developed(example, await deferred(example, context));
    deferring.set(op, deferred);
    return op;
  });
}

function markShared(example: Example): Example {
  filesIn(example).forEach((file, at, files) => (file.isShared ||= files.indexOf(file) < at));
  return example;
}

/** Computes the pictures of an op's result. None of them, nor of those that it was given, is used after that. */
async function developed(given: Example, result: Example): Promise<Example> {
  const pictures = [given, result].flatMap(Object.values).filter((value) => value instanceof Picture);
  for (const [key, value] of Object.entries(result))
    if (value instanceof Picture) result[key] = await tensorOf(value);
  // In one go, since pictures may share a source, which must not be lent out again in between.
  for (const picture of pictures) picture.release();
  return result;
}

export async function tensorOf(picture: Picture): Promise<Tensor> {
  return constant(await picture.pixels());
}

export async function asPicture(value: unknown): Promise<Picture> {
  if (value instanceof Picture) return value;
  const image = asTensor(value);
  const { dtype, shape } = image;
  if (shape.length !== 3 || shape.includes(0)) {
    throw new ShapeError(`expected an image, but got the shape ${formatShape(shape)}.`, {
      fix: "Give [height, width, channels], with at least one of each.",
    });
  }
  if (dtype === "bool") throw new DTypeError("an image cannot be of bools.", { fix: "Cast it to uint8." });
  return Picture.of({ dtype, shape, data: await image.data() });
}
