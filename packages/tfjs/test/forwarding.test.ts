import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { FORWARDED } from "../src/backend/forwarding.ts";

test("the manual lists the kernels that are forwarded", () => {
  const manual = readFileSync(new URL("../../../docs/tfjs.md", import.meta.url), "utf8");
  const rows = manual.match(/^\| (?:Complex|Ragged|Sparse|String) .*/gm).join();
  expect(Array.from(rows.matchAll(/`(\w+)`/g), ([, name]) => name)).toEqual(FORWARDED);
});
