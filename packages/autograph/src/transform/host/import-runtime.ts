// Binds the runtime at the top of the file. Its two names are hoisted, so that a function which runs before its
// module does, in a cycle of imports, finds them unbound and runs as ordinary code. The switch that prologues test
// is a function that inherits from the real one: unlike a `var`, an optimising compiler takes it for a constant.
import * as t from "@babel/types";
import type { Unit } from "../context.ts";
import { arrow, method, record } from "../emit.ts";

export function importRuntime({ file, emit, settings, allowedImports }: Unit): void {
  if (!emit.isUsed) return;
  const { filename, format, runtime, off } = settings;
  const info = record({
    file: filename,
    off: off.length > 0 ? t.valueToNode(off) : undefined,
    allowed:
      allowedImports.length > 0
        ? t.arrayExpression(allowedImports.map((name) => arrow([], t.identifier(name))))
        : undefined,
  });
  const source = t.stringLiteral(runtime);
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
    t.functionDeclaration(emit.name("s"), [], t.blockStatement([])),
    t.variableDeclaration("var", [
      t.variableDeclarator(emit.name("w"), method(namespace(), "bind", [info, emit.name("s")])),
    ]),
  );
}
