import fc from "fast-check";
import { expect, test } from "vitest";
import { FIRST_FREE } from "../src/emit/interface.ts";
import { reserveMemory } from "../src/runtime/engine.ts";
import { Space } from "../src/runtime/space.ts";

const LIMIT = 2 ** 23;

test("ranges never overlap, and once all are given back the whole memory is one range again", () => {
  const step = fc.record({
    lines: fc.integer({ min: 1, max: 2 ** 14 }),
    frees: fc.option(fc.nat(), { freq: 2 }),
  });
  const property = fc.property(fc.array(step, { maxLength: 200, size: "max" }), (steps) => {
    const space = new Space(reserveMemory(LIMIT, false));
    const taken: [start: number, size: number][] = [];
    for (const { lines, frees } of steps) {
      if (frees !== null && taken.length > 0) space.give(...taken.splice(frees % taken.length, 1)[0]);
      const [start, size] = [space.take(64 * lines), 64 * lines];
      if (start === 0) continue;
      expect(start >= FIRST_FREE && start % 64 === 0 && start + size <= space.bytes.length).toBe(true);
      expect(taken.some(([other, extent]) => start < other + extent && other < start + size)).toBe(false);
      taken.push([start, size]);
    }
    for (const range of taken) space.give(...range);
    expect([space.take(LIMIT - FIRST_FREE), space.take(64)]).toEqual([FIRST_FREE, 0]);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});
