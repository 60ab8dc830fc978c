// From text to a tree of plain JavaScript.
import { transformFromAstSync } from "@babel/core";
import { parse, type ParserPlugin } from "@babel/parser";
import typescript from "@babel/plugin-transform-typescript";
import * as t from "@babel/types";
import type { Settings } from "./options.ts";
import { contains } from "./tree.ts";

export function hasTypes({ filename }: Settings): boolean {
  return !/\.(?:[cm]?js|jsx)$/.test(filename);
}

export function parseFile(source: string, settings: Settings): t.File {
  const { filename, format } = settings;
  const plugins: ParserPlugin[] = ["decorators", "decoratorAutoAccessors", "deprecatedImportAssert"];
  if (hasTypes(settings)) plugins.push("typescript");
  if (/\.[jt]sx$/.test(filename)) plugins.push("jsx");
  try {
    const file = parse(source, {
      sourceType:
        format === "module"
          ? "module"
          : format === "commonjs" && hasTypes(settings)
            ? "unambiguous"
            : "script",
      allowReturnOutsideFunction: format === "commonjs",
      plugins,
      // Parameter decorators parse only this way.
      errorRecovery: true,
    });
    const problem = file.errors?.find(({ reasonCode }) => reasonCode !== "UnsupportedParameterDecorator");
    if (problem) throw problem;
    return file;
  } catch (error) {
    const { loc, message } = error as { loc?: { line: number; column: number }; message: string };
    if (!loc) throw error;
    const text = source.split(/\r\n?|\n/)[loc.line - 1] ?? "";
    const from = Math.max(0, loc.column - 80);
    const excerpt = `${text.slice(from, loc.column + 80)}\n${" ".repeat(loc.column - from)}^`;
    const problem = message.replace(/ \(\d+:\d+\)$/, "");
    throw new SyntaxError(`${filename}:${loc.line}:${loc.column + 1}: ${problem}\n${excerpt}`, {
      cause: error,
    });
  }
}

/** Whether a file names one of Weft's packages in an import, an export or a `require`, even for a type. */
export function importsWeft(file: t.File): boolean {
  const isWeft = (node: t.Node | null | undefined): boolean =>
    t.isStringLiteral(node) && node.value.startsWith("@weft/");
  return contains(file, (node) => {
    if (node.type !== "CallExpression") return "source" in node && isWeft(node.source);
    return (
      (t.isImport(node.callee) || t.isIdentifier(node.callee, { name: "require" })) &&
      isWeft(node.arguments[0])
    );
  });
}

export function stripTypes(file: t.File, source: string, settings: Settings): t.File {
  if (!hasTypes(settings)) return file;
  t.traverseFast(file, (node) => {
    // Babel drops the wrapper of a parameter property, and its decorators with it.
    if (t.isTSParameterProperty(node) && node.decorators) node.parameter.decorators = node.decorators;
  });
  const stripped = transformFromAstSync(file, source, {
    filename: settings.filename,
    plugins: [[typescript, { allowDeclareFields: true }]],
    ast: true,
    code: false,
    cloneInputAst: false,
    babelrc: false,
    configFile: false,
    browserslistConfigFile: false,
  });
  return stripped?.ast as t.File;
}
