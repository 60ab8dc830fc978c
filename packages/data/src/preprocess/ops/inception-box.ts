// The random box of an Inception crop, distributed as TensorFlow's `sample_distorted_bounding_box`: the aspect
// ratio is uniform, and then so is the height, among those that give an allowed area.
import { ArgumentError } from "@weft/core";
import type { Keywords } from "@weft/registry";
import { roundEven } from "../../images/filters.ts";
import type { Box, Size } from "../../images/picture.ts";
import { readReal } from "../arguments.ts";
import { below } from "../draws.ts";

const ATTEMPTS = 100;

function readRange(name: string, least: unknown, most: unknown, limit: number): [number, number] {
  const range: [number, number] = [readReal(`${name}_min`, least), readReal(`${name}_max`, most)];
  if (range[0] > 0 && range[0] <= range[1] && range[1] <= limit) return range;
  throw new ArgumentError(`the ${name} cannot go from ${range[0]} to ${range[1]}.`, {
    fix: `Keep 0 < ${name}_min <= ${name}_max${limit < Infinity ? ` <= ${limit}` : ""}.`,
  });
}

/** Where no box fits, it gives the whole image. */
export function inceptionSampler(args: Keywords): (size: Size, random: () => number) => Box {
  const percents = readRange("area", args.area_min, args.area_max, 100);
  const ratios = readRange("ratio", args.ratio_min ?? 0.75, args.ratio_max ?? 1.33, Infinity);
  return ([rows, columns], random) => {
    const [least, most] = percents.map((percent) => (percent / 100) * rows * columns);
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const ratio = ratios[0] + random() * (ratios[1] - ratios[0]);
      const area = (height: number): number => height * roundEven(height * ratio);
      const heightOf = (pixels: number): number => roundEven(Math.sqrt(pixels / ratio));
      const tallest = Math.min(heightOf(most), rows, Math.ceil((columns + 0.5) / ratio) - 1);
      const shortest = Math.min(heightOf(least), tallest);
      let height = shortest + below(tallest - shortest + 1, random);
      // Rounding may have left the area just outside its range.
      if (area(height) < least) height++;
      if (area(height) > most) height--;
      const width = roundEven(height * ratio);
      if (area(height) >= least && area(height) <= most && height <= rows && width <= columns)
        return { top: below(rows - height, random), left: below(columns - width, random), height, width };
    }
    return { top: 0, left: 0, height: rows, width: columns };
  };
}
