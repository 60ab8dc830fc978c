// A JPEG that is not decoded until it is known which pixels are wanted. A thread then decodes and resizes it in one go,
// with the code in assembly/. What that refuses, as damaged or unusual, sharp decodes or finds the fault in.
import { ARRAY_CLASS, builtinModule, type HostArray } from "@weft/core/internal";
import { decodeImage } from "../decode.ts";
import type { DecodeOptions } from "../decoder.ts";
import { damaged } from "../errors.ts";
import { counting, outputCount } from "../filters.ts";
import { type Header, isUpright } from "../header.ts";
import type { Levels } from "../levels.ts";
import { borrowExactly, giveBack } from "../../spare-memory.ts";
import { Turns } from "../turns.ts";
import { type Plan, writeJob } from "./job.ts";
import { runOnThread } from "./threads.ts";

/** More than this would only wait for a thread, with their memory taken. */
const MOST_AT_ONCE = 64;
const turns = new Turns(MOST_AT_ONCE);

export class Jpeg {
  /** Whether all of it has been read, and no damage found. */
  isSound = false;
  /** Whether several pictures read it. One decoding then serves them all. */
  isShared = false;
  #pixels: HostArray | undefined;
  #decoded: Promise<HostArray> | undefined;

  private constructor(
    private readonly bytes: Uint8Array,
    private readonly header: Header,
    private readonly options: DecodeOptions,
    readonly shape: readonly [height: number, width: number, channels: number],
  ) {}

  /** Nothing in a browser, for another format, or if the pixels need more than a crop and a resize. */
  static of(bytes: Uint8Array, header: Header, options: DecodeOptions): Jpeg | undefined {
    const { format, size, colours } = header;
    if (!builtinModule || format !== "JPEG" || !size || size.includes(0) || colours === "cmyk")
      return undefined;
    const channels = options.channels || (colours === "grey" ? 1 : 3);
    if (channels % 2 === 0 || (options.exif && !isUpright(bytes, header))) return undefined;
    return new Jpeg(bytes, header, options, [...size, channels]);
  }

  /** The pixels of a plan, in borrowed memory, or nothing if they must be computed from `decoded`. */
  async rendered(plan: Plan, levels?: Levels): Promise<HostArray | undefined> {
    if (this.isShared || this.#decoded || levels?.suits(this.shape) === false) return undefined;
    return this.#render(plan, levels);
  }

  /** All its pixels. They are the file's, and last until `release`. */
  decoded(): Promise<HostArray> {
    return (this.#decoded ??= this.#decode().then((pixels) => (this.#pixels = pixels)));
  }

  release(): void {
    if (this.#pixels) giveBack(this.#pixels.data);
  }

  async #render(plan: Plan, levels?: Levels): Promise<HostArray | undefined> {
    const [height, width, channels] = this.shape;
    const image = { height, width, channels, isGrey: this.header.colours === "grey", bytes: this.bytes };
    const table = await levels?.table(channels);
    const dtype = table ? "float32" : "uint8";
    const shape = [outputCount(plan.rows), outputCount(plan.columns), channels];
    const memory = await turns.shared(() =>
      runOnThread(writeJob(image, plan, table), borrowExactly({ dtype, shape })),
    );
    if (!memory) return undefined;
    this.isSound = true;
    return { dtype, shape, data: new ARRAY_CLASS[dtype](memory) };
  }

  async #decode(): Promise<HostArray> {
    const [rows, columns] = [counting(this.shape[0]), counting(this.shape[1])];
    const rendered = this.isShared && (await this.#render({ rows, columns }));
    if (rendered) return rendered;
    const { height, width, channels, data } = await decodeImage(this.bytes, this.header, this.options);
    const shape = [height, width, channels];
    if (shape.join() !== this.shape.join()) throw damaged("JPEG", "it gives two different sizes");
    this.isSound = true;
    return { dtype: "uint8", shape, data };
  }
}
