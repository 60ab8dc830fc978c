// Type-checks examples against Weft's source. Only the examples are checked, and each file is parsed once.
import { join } from "node:path";
import ts from "typescript";
import { ROOT } from "./pages.ts";

const { options, fileNames: declarations } = ts.parseJsonConfigFileContent(
  {
    extends: "./tsconfig.base.json",
    compilerOptions: { noEmit: true, moduleDetection: "force", customConditions: ["@weft/source"] },
    include: [join(ROOT, "packages/*/src/**/*.d.ts")],
  },
  ts.sys,
  ROOT,
);

const host = ts.createCompilerHost(options);
host.jsDocParsingMode = ts.JSDocParsingMode.ParseForTypeErrors;
const [parse, parsed] = [host.getSourceFile, new Map()];
host.getSourceFile = (file, ...rest) => parsed.get(file) ?? parsed.set(file, parse(file, ...rest)).get(file);

/** The examples make one program. Each error starts with its line in the page. */
export function typeErrors(examples) {
  const program = ts.createProgram([...examples.map(({ file }) => file), ...declarations], options, host);
  return examples.flatMap(({ file, page, line }) => {
    const source = program.getSourceFile(file);
    return [...program.getSyntacticDiagnostics(source), ...program.getSemanticDiagnostics(source)].map(
      ({ start = 0, messageText }) =>
        `${page}:${line + 1 + source.getLineAndCharacterOfPosition(start).line}: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`,
    );
  });
}
