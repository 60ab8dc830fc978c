import { fileURLToPath } from "node:url";
import { afterEach, describe, expect, test, vi } from "vitest";
import { cursor, isDebugging, isLibraryFile, Logger, ShapeError, WeftError } from "../src/internal.ts";

afterEach(() => {
  cursor.site = undefined;
  vi.unstubAllEnvs();
});

const site = { file: "/app/model.ts", line: 3, column: 7 };

describe("an error", () => {
  test("gives the cause, the line and the fix, in that order", () => {
    const error = new ShapeError("No fit.", { site, fix: "Reshape it.", cause: 1 });
    expect(error).toBeInstanceOf(WeftError);
    expect(error).toMatchObject({ name: "ShapeError", site, cause: 1 });
    expect(error.message).toBe("No fit.\n  at /app/model.ts:3:7\nReshape it.");
  });

  test("blames the innermost line outside Weft, and leaves the stack limit as it was", () => {
    const limit = Error.stackTraceLimit;
    const [error, here] = [new WeftError("No."), new Error()];
    expect(error.site?.file).toBe(fileURLToPath(import.meta.url));
    expect(here.stack?.split("\n")[1]).toContain(`errors.test.ts:${error.site?.line}:`);
    expect(Error.stackTraceLimit).toBe(limit);
  });

  test("blames the staged line during a trace, and none when told so", () => {
    cursor.site = site;
    expect(new WeftError("No.").site).toEqual(site);
    expect(new WeftError("No.", { site: null }).message).toBe("No.");
  });
});

test.each([
  ["../src/site.ts", true],
  ["../../tensor/dist/index.js", true],
  ["../../backends/native/src/index.ts", true],
  ["/app/node_modules/left-pad/index.js", true],
  ["./errors.test.ts", false],
  ["../../../apps/mnist/src/main.ts", false],
  ["/app/packages/core/src/site.ts", false],
  ["/app/my_node_modules/index.js", false],
])("isLibraryFile(%s) is %s, as a path and as a URL", (path, expected) => {
  const url = new URL(path, import.meta.url);
  expect([isLibraryFile(url.href), isLibraryFile(fileURLToPath(url))]).toEqual([expected, expected]);
});

describe("WEFT_DEBUG", () => {
  test.each([
    ["", []],
    ["0", []],
    ["1", ["source", "graph", "code"]],
    ["Graph, code", ["graph", "code"]],
  ])("%j shows %j", (value, shown) => {
    vi.stubEnv("WEFT_DEBUG", value);
    expect((["source", "graph", "code"] as const).filter(isDebugging)).toEqual(shown);
  });

  test("refuses an unknown stage", () => {
    vi.stubEnv("WEFT_DEBUG", "grpah");
    expect(() => isDebugging("graph")).toThrow(/"grpah"[^]*source,graph,code/);
  });

  test("the logger makes a stage's text only when it is asked for", () => {
    const logger = new Logger();
    const write = vi.spyOn(logger, "write").mockImplementation(() => undefined);
    vi.stubEnv("WEFT_DEBUG", "graph");
    logger.debug("code", "f", () => expect.unreachable());
    logger.debug("graph", "f", () => "text");
    expect(write.mock.calls).toEqual([["--- graph: f ---\ntext"]]);
  });
});
