// What a page's own code asks of Weft. That code is all in the bundle but Weft's trimmed packages: the user's files
// as converted, their dependencies, and Weft's other packages.
import * as t from "@babel/types";
import { childrenOf, type Import, importOf, parseProgram, propertyOf, stringOf, textOf } from "./syntax.ts";

export class Page {
  /** Every property, string and import that the code spells. */
  readonly names = new Set<string>();
  /** What converted code calls on the runtime, under a name that is also an op's. */
  readonly runtimeCalls = new Set<string>();
  /** By the trimmed files that it imports: which of their exports. */
  readonly imports = new Map<string, Set<string>>();
  /** Whether it can reach Weft in a way that names do not show, so that nothing may be left out. */
  isOpen = false;

  /** Notes the names in a module, and gives what it imports. */
  read(code: string): Import[] {
    const imports: Import[] = [];
    const pending: t.Node[] = [];
    try {
      pending.push(parseProgram(code));
    } catch {
      this.isOpen = true;
    }
    for (let node = pending.pop(); node; node = pending.pop()) {
      const imported = importOf(node);
      if (imported) imports.push(imported);
      imported?.names?.forEach((name) => this.names.add(name).add(`import:${name}`));
      const name = propertyOf(node) ?? stringOf(node);
      if (name !== undefined) (isRuntimeCall(node, name) ? this.runtimeCalls : this.names).add(name);
      for (const child of childrenOf(node)) pending.push(child);
    }
    return imports;
  }

  /** Notes an import that leads to one of the trimmed files. */
  use(file: string, names: readonly string[] | undefined): void {
    // Converted code takes the runtime whole, and calls nothing there by a computed name.
    const used = names ?? (/autograph[\\/]dist[\\/]runtime[\\/]index\.js$/.test(file) ? ["*"] : undefined);
    // A page that holds the converter makes code that nobody has read.
    if (!used || /autograph[\\/]dist[\\/]transform[\\/]/.test(file)) this.isOpen = true;
    this.imports.set(file, new Set([...(this.imports.get(file) ?? []), ...(used ?? [])]));
  }
}

/** The converter calls its runtime `$w`, and a bundler may add a number. */
function isRuntimeCall(node: t.Node, name: string): boolean {
  return (
    /^(?:at|get|set|test)$/.test(name) &&
    t.isMemberExpression(node) &&
    /^\$w\d*$/.test(textOf(node.object) ?? "")
  );
}
