// The runtime's modules import each other, so whether they load can depend on which one is entered first.
import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";

test.each(["@weft/autograph", "@weft/autograph/runtime"])("%s loads first in a process", (entry) => {
  const program = `console.log(Object.keys(await import("${entry}")).length > 0)`;
  const output = execFileSync(process.execPath, ["--input-type=module", "-e", program], { encoding: "utf8" });
  expect(output.trim()).toBe("true");
});
