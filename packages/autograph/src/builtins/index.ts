import { allow } from "@weft/core";
import { enumerate, filter, map, next, zip } from "./iterators.ts";
import { abs, float, int } from "./numbers.ts";
import { max, min, sorted } from "./ordering.ts";
import { print } from "./print.ts";
import { range } from "./range.ts";
import { Stream } from "./stream.ts";
import { all, any, len } from "./truth.ts";

export type { PrintOptions } from "./print.ts";
export type { Range } from "./range.ts";
export { abs, all, any, enumerate, filter, float, int, len, map, max, min, next, print, range, sorted, zip };

// They are not converted, and test a symbolic value only by way of the runtime.
allow({
  abs,
  all,
  any,
  enumerate,
  filter,
  float,
  int,
  len,
  map,
  max,
  min,
  next,
  print,
  range,
  sorted,
  zip,
  Stream,
});
