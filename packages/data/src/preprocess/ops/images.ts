// The ops that decode, resize, crop and flip images.
import { ArgumentError, describe, formatShape, ShapeError } from "@weft/core/internal";
import type { Keywords } from "@weft/registry";
import { isTensor, stack, type Tensor, unstack } from "@weft/tensor";
import { checkedHeader, decodeImage, MAX_PIXELS } from "../../images/decode.ts";
import { METHODS, roundEven } from "../../images/filters.ts";
import { Jpeg } from "../../images/jpeg/file.ts";
import { Picture, type Size } from "../../images/picture.ts";
import { readBoolean, readOneOf, readSize, readWhole } from "../arguments.ts";
import { below } from "../draws.ts";
import type { OpContext, ValueOp } from "../op.ts";
import { asPicture, definePictureOp, tensorOf } from "../pictures.ts";
import { inceptionSampler } from "./inception-box.ts";

type Change = (picture: Picture, context: OpContext) => Picture | Promise<Picture>;

function onImage(change: Change): ValueOp<unknown> {
  return async (value, context) => change(await asPicture(value), context);
}

/** Also takes a stack of images, such as a video. */
function onFrames(change: Change): ValueOp<unknown> {
  return async (value, context) => {
    if (!isTensor(value) || value.shape.length !== 4) return change(await asPicture(value), context);
    const frames: Tensor[] = [];
    for (const frame of unstack(value))
      frames.push(await tensorOf(await change(await asPicture(frame), context)));
    return stack(frames);
  };
}

const DECODING = `*, exif=True, max_pixels=${MAX_PIXELS}`;

function decoder({ channels = 3, exif, max_pixels }: Keywords): (value: unknown) => Promise<Picture> {
  const options = {
    channels: readWhole("channels", channels ?? 0, 0, 4),
    exif: readBoolean("exif", exif),
    maxPixels: readWhole("max_pixels", max_pixels),
  };
  return async (value) => {
    const bytes = await bytesOf(value);
    const header = checkedHeader(bytes, options);
    const jpeg = Jpeg.of(bytes, header, options);
    if (jpeg) return Picture.of(jpeg);
    const { height, width, channels, data } = await decodeImage(bytes, header, options);
    return Picture.of({ dtype: "uint8", shape: [height, width, channels], data });
  };
}

async function bytesOf(value: unknown): Promise<Uint8Array> {
  if (value instanceof Uint8Array) return value;
  if (value instanceof ArrayBuffer) return new Uint8Array(value);
  if (value instanceof Blob) return new Uint8Array(await value.arrayBuffer());
  if (isTensor(value) && value.dtype === "uint8" && value.shape.length === 1)
    return (await value.data()) as Uint8Array;
  const isDecoded = value instanceof Picture || isTensor(value);
  throw new ArgumentError(
    `expected the bytes of an image file, but got ${isDecoded ? "pixels" : describe(value)}.`,
    {
      fix: isDecoded ? "Leave this op out." : "Read the file, and give its Uint8Array.",
    },
  );
}

function resizer({ method, antialias }: Keywords): (picture: Picture, size: Size) => Promise<Picture> {
  const [how, isSmooth] = [readOneOf("method", method, METHODS), readBoolean("antialias", antialias)];
  return (picture, size) => picture.resized(size, how, isSmooth);
}

/** Scales both sides alike, so that the one that `choose` picks gets a length. */
function scaler(length: number, choose: (...sides: number[]) => number, args: Keywords): ValueOp<unknown> {
  const resize = resizer(args);
  return onImage((picture) => {
    const factor = Math.fround(length / choose(...picture.size));
    const [height, width] = picture.size.map((side) => roundEven(Math.fround(side * factor)));
    return resize(picture, [height, width]);
  });
}

/** `place` chooses an offset, given the room that there is to spare. */
function crop(picture: Picture, size: Size, place: (spare: number) => number): Picture {
  const spare = picture.size.map((side, axis) => side - size[axis]);
  if (Math.min(...spare) < 0) {
    throw new ShapeError(
      `an image of ${formatShape(picture.size)} is smaller than the crop, ${formatShape(size)}.`,
      {
        fix: `Put resize_small(${Math.max(...size)}) before this op.`,
      },
    );
  }
  return picture.cropped({ top: place(spare[0]), left: place(spare[1]), height: size[0], width: size[1] });
}

function inceptionCrop(args: Keywords): Change {
  const [sample, resize] = [inceptionSampler(args), resizer(args)];
  const size = args.size ? readSize("size", args.size) : undefined;
  return (picture, { random }) => {
    const cropped = picture.cropped(sample(picture.size, random));
    return size ? resize(cropped, size) : cropped;
  };
}

definePictureOp("decode", `channels=3, precise=False, ${DECODING}`, (args) => {
  // Both decoders use the accurate transform that `precise` asks for.
  readBoolean("precise", args.precise);
  return decoder(args);
});

definePictureOp("resize", "size, method='bilinear', antialias=False", (args) => {
  const [size, resize] = [readSize("size", args.size), resizer(args)];
  return onFrames((picture) => resize(picture, size));
});

definePictureOp("resize_small", "smaller_size, method='area', antialias=False", (args) =>
  scaler(readWhole("smaller_size", args.smaller_size), Math.min, args),
);

definePictureOp("resize_long", "longer_size, method='area', antialias=True", (args) =>
  scaler(readWhole("longer_size", args.longer_size), Math.max, args),
);

definePictureOp(
  "inception_crop",
  "size=None, area_min=5, area_max=100, method='bilinear', antialias=False",
  (args) => onImage(inceptionCrop(args)),
);

definePictureOp(
  "decode_jpeg_and_inception_crop",
  "size=None, area_min=5, area_max=100, ratio_min=0.75, ratio_max=1.33, method='bilinear', antialias=False, " +
    DECODING,
  (args) => {
    const [decode, change] = [decoder(args), inceptionCrop(args)];
    return async (value, context) => change(await decode(value), context);
  },
);

definePictureOp("random_crop", "crop_size", ({ crop_size }) => {
  const size = readSize("crop_size", crop_size);
  return onImage((picture, { random }) => crop(picture, size, (spare) => below(spare + 1, random)));
});

definePictureOp("central_crop", "crop_size=None", ({ crop_size }) => {
  const size = crop_size ? readSize("crop_size", crop_size) : undefined;
  return onImage((picture) => {
    const side = Math.min(...picture.size);
    return crop(picture, size ?? [side, side], (spare) => spare >> 1);
  });
});

definePictureOp("flip_lr", "", () =>
  onFrames((picture, { random }) => (random() < 0.5 ? picture.mirrored() : picture)),
);
