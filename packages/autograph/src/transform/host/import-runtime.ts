// Binds the runtime at the top of the file.
import * as t from "@babel/types";
import { CODE_VERSION } from "../../version.ts";
import type { Unit } from "../context.ts";
import { arrow, declare, member, method, record } from "../emit.ts";

export function importRuntime({ file, emit, settings, allowedImports }: Unit): void {
  if (!emit.isUsed) return;
  const { filename, format, runtime, off } = settings;
  const info = record({
    version: CODE_VERSION,
    file: filename,
    off: off.length > 0 ? t.valueToNode(off) : undefined,
    allowed:
      allowedImports.length > 0
        ? t.arrayExpression(allowedImports.map((name) => arrow([], t.identifier(name))))
        : undefined,
  });
  const source = t.stringLiteral(runtime);
  const kind = format === "script" || mayRunEarly(file.program) ? "var" : "const";
  const namespace = (): t.Expression =>
    format === "module"
      ? emit.name("runtime")
      : format === "script"
        ? t.identifier(runtime)
        : t.callExpression(t.identifier("require"), [source]);
  file.program.body.unshift(
    ...(format === "module"
      ? [t.importDeclaration([t.importNamespaceSpecifier(emit.name("runtime"))], source)]
      : []),
    ...(emit.hidesSwitch ? [declare(kind, emit.name("s"), member(namespace(), "staging"))] : []),
    declare(kind, emit.name("w"), method(namespace(), "bind", [info])),
    declare(kind, emit.name("file"), emit.name("w")),
    ...emit.hoisted.map((declarator) => t.variableDeclaration(kind, [declarator])),
  );
}

/**
 * In a cycle of imports, an exported function can be called before its module has run. It must then find the
 * runtime's names undefined, which takes a `var`. Elsewhere a `const` is better, since the engine can fold it.
 */
export function mayRunEarly({ body }: t.Program): boolean {
  const declared = new Set(body.flatMap((node) => (t.isFunctionDeclaration(node) ? [node.id?.name] : [])));
  const exportsFunction = (node: t.Statement): boolean =>
    ((t.isExportNamedDeclaration(node) || t.isExportDefaultDeclaration(node)) &&
      t.isFunctionDeclaration(node.declaration)) ||
    (t.isExportNamedDeclaration(node) &&
      node.specifiers.some((one) => t.isExportSpecifier(one) && declared.has(one.local.name)));
  const mayLeadBack = (node: t.Statement): boolean =>
    "source" in node && t.isStringLiteral(node.source) && !/^(?:@weft\/|node:)/.test(node.source.value);
  return body.some(exportsFunction) && body.some(mayLeadBack);
}
