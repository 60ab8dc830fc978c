// What Node's decoder and the browser's have in common.
import type { Header } from "./header.ts";

export interface Pixels {
  readonly height: number;
  readonly width: number;
  /** Grey, grey and alpha, RGB, or RGB and alpha. */
  readonly channels: number;
  readonly data: Uint8Array;
}

export interface DecodeOptions {
  /** From 1 to 4, or 0 for as many as the file has. */
  readonly channels: number;
  /** Whether to turn the image as its EXIF orientation says. */
  readonly exif: boolean;
  readonly maxPixels: number;
}

/** It may give other channels than were asked for. It applies no colour profile, as TensorFlow does not. */
export type Decoder = (bytes: Uint8Array, header: Header, options: DecodeOptions) => Promise<Pixels>;
