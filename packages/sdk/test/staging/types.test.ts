import { fileURLToPath } from "node:url";
import ts from "typescript";
import { expect, test } from "vitest";

const USE = `
import { jit, tensor, type Tensor } from "@weft/sdk";
let x = tensor(1);
x = x + 1;
export const y: Tensor = jit((a: Tensor) => a * x)(2);
export const shape = (x * 2).shape;
`;

function errorLines(source: string) {
  const file = fileURLToPath(new URL("./imagined.ts", import.meta.url));
  const options = {
    ...{ strict: true, skipLibCheck: true, allowImportingTsExtensions: true, noEmit: true, types: [] },
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ESNext,
    customConditions: ["@weft/source"],
  };
  const host = ts.createCompilerHost(options);
  const { readFile } = host;
  host.readFile = (name) => (name === file ? source : readFile(name));
  const program = ts.createProgram([file], options, host);
  return program
    .getSemanticDiagnostics(program.getSourceFile(file))
    .map(({ start }) => source.slice(source.lastIndexOf("\n", start) + 1, source.indexOf("\n", start)));
}

test("an operator's result is a number, unless the project opts in to numbers with tensor methods", () => {
  expect(errorLines(USE)).toEqual(["x = x + 1;", "export const shape = (x * 2).shape;"]);
  expect(errorLines(`import type {} from "@weft/sdk/number-types";${USE}`)).toEqual([]);
});
