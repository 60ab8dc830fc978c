export function gcd(a: number, b: number): number {
  return b === 0 ? Math.abs(a) : gcd(b, a % b);
}

/** In ascending order. */
export function divisorsOf(whole: number): number[] {
  const small: number[] = [];
  for (let divisor = 1; divisor * divisor <= whole; divisor++) if (whole % divisor === 0) small.push(divisor);
  const large = small.filter((divisor) => divisor * divisor < whole).map((divisor) => whole / divisor);
  return [...small, ...large.reverse()];
}

/** The divisor with the least cost, among those within a factor of `slack` of the ideal. */
export function divisorNear(
  whole: number,
  ideal: number,
  slack: number,
  cost: (divisor: number) => number = () => 0,
): number | undefined {
  const distance = (divisor: number): number => Math.abs(Math.log(divisor / ideal));
  return divisorsOf(whole)
    .filter((divisor) => divisor * slack >= ideal && divisor <= ideal * slack)
    .sort((a, b) => cost(a) - cost(b) || distance(a) - distance(b))
    .at(0);
}
