import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { allClose, tensor } from "@weft/sdk";
import { afterAll, expect, test } from "vitest";
import { CharGpt } from "../src/model.ts";

const [WEFT, MAIN] = ["../../../packages/cli/bin/weft.js", "../src/main.ts"].map((path) =>
  fileURLToPath(new URL(path, import.meta.url)),
);
const cwd = mkdtempSync(join(tmpdir(), "weft-gpt-"));
afterAll(() => rmSync(cwd, { recursive: true }));

function gpt(text: string | Buffer, ...args: string[]) {
  writeFileSync(join(cwd, "text.txt"), text);
  const size = ["--layers", "1", "--width", "32", "--context", "16", "--steps", "200", "--lr", "0.01"];
  return spawnSync(process.execPath, [WEFT, "run", MAIN, "text.txt", ...size, ...args], {
    cwd,
    encoding: "utf8",
  });
}

const LINE = "the 🐋 sat on the mat, and then the cat ran.";

test("it learns a text, and writes it on past its window, up to a full stop", () => {
  const flags = ["--prompt", "the 🐋", "--top-k", "1", "--length", "120", "--json"];
  const { status, stdout, stderr } = gpt(`\uFEFF${`${LINE}\r\n`.repeat(60)}`, ...flags);
  expect(status, stderr).toBe(0);
  expect(JSON.parse(stdout).sample).toBe(`${LINE}\n${LINE}`);
  expect(JSON.parse(stdout).loss).toBeLessThan(0.3);
  // The run remembers its file, its sizes and its prompt.
  const again = spawnSync(process.execPath, [WEFT, "run", MAIN, "--resume", "--length", "60", "--json"], {
    cwd,
  });
  expect(JSON.parse(String(again.stdout)).sample).toBe(LINE);
  expect(gpt(`${LINE.replace("c", "b")}\n`.repeat(60), "--resume").stderr).toContain("its alphabet differs");
});

test("a text may be short, in UTF-16, and without a line break", () => {
  const { stdout, stderr } = gpt(
    Buffer.from(`\uFEFF${"🐋é".repeat(20)}`, "utf16le"),
    "--length",
    "4",
    "--json",
  );
  expect(stderr).toContain("attention sees 3 characters");
  expect(JSON.parse(stdout).sample).toBe("é🐋é🐋");
});

test("the caches give what a whole window gives, also once they wrap around", () => {
  // With one block, nothing older than the window can reach the logits.
  const model = new CharGpt(7, { layers: 1, width: 8, context: 4 });
  const [text, caches] = [[3, 1, 4, 1, 5, 2, 6], model.emptyCaches()];
  text.forEach((character, position) => {
    const window = tensor([text.slice(Math.max(0, position - 3), position + 1)], { dtype: "int32" });
    const logits = model.advance(tensor(character, { dtype: "int32" }), position, caches);
    expect(allClose(logits, model.forward(window).at(0, -1), { atol: 1e-5 }).item()).toBe(true);
  });
});

test.each([
  ["", [], "has 0 characters"],
  [Buffer.from("café".repeat(99), "latin1"), [], "--encoding windows-1252"],
  ["short", [], "has 5 characters"],
  [LINE.repeat(9), ["--prompt", "z"], 'The text has no "z"'],
])("bad input %# is refused", (text, args, message) => {
  expect(gpt(text, ...args)).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
});
