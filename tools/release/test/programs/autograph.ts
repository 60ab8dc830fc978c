import { convert, len, range } from "@weft/autograph";
import { transform } from "@weft/autograph/transform";
import { overload } from "@weft/core";

class Shelf {
  books = 12;
}
overload("len", Shelf)((shelf: Shelf) => shelf.books);

function sumOfOdds(stop: number) {
  let sum = 0;
  for (const each of range(stop)) if (each % 2 === 1) sum += each;
  return sum;
}
const { code } = transform("export const f = (x: number) => (x ? 1 : 2);", { filename: "f.ts" });
console.log(JSON.stringify([convert(sumOfOdds)(len(new Shelf())), code.includes("@weft/autograph/")]));
