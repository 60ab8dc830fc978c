/** `length` whole numbers in a row. */
export function range(length: number, from = 0): number[] {
  return Array.from({ length }, (_, at) => from + at);
}
