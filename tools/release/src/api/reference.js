// The reference in docs/api: a line for each public name, with the first paragraph of its doc comment.
import { ROOT } from "@weft/workspace/packages";
import { relative } from "node:path";
import ts from "typescript";

/** @typedef {import("./surface.js").Surface} Surface */
/** @typedef {import("./surface.js").Package} Package */

const GENERATED = "<!-- `npm run api` writes this page from the doc comments. -->";
const KINDS = /** @type {const} */ (["Functions", "Classes", "Constants", "Types"]);

/**
 * @param {Package} owner
 * @returns {string}
 */
export function pageNameOf({ name }) {
  return `${name.slice("@weft/".length)}.md`;
}

/**
 * @param {readonly Package[]} packages
 * @returns {string}
 */
export function indexPage(packages) {
  const rows = packages.map((each) => `| [${each.name}](${pageNameOf(each)}) | ${each.description} |`);
  const rule =
    "These names keep working from release to release. Entries under `/internal` promise nothing, and are not listed.";
  return [
    GENERATED,
    "",
    "# API reference",
    "",
    rule,
    "",
    "| Package | Its job |",
    "| --- | --- |",
    ...rows,
    "",
  ].join("\n");
}

/**
 * @param {Surface} surface
 * @param {Package} owner
 * @returns {string}
 */
export function referencePage(surface, owner) {
  const report = `../../${relative(ROOT, owner.folder).replaceAll("\\", "/")}/api-report.md`;
  const blocks = [
    GENERATED,
    `# ${owner.name}`,
    `${owner.description} [The API report](${report}) has the full signatures.`,
  ];
  for (const entry of surface.entries.filter((each) => each.owner === owner)) {
    const exported = surface.exportsOf(entry);
    blocks.push(`## \`${entry.specifier}\``);
    if (exported.length === 0) blocks.push("It exports no names, and is imported for its effect.");
    for (const home of new Set(exported.map((each) => each.home))) {
      if (home === entry) continue;
      const names = exported.filter((each) => each.home === home).map(({ name }) => `\`${name}\``);
      const link = `[${home.specifier}](${pageNameOf(home.owner)})`;
      const isWhole = names.length === surface.exportsOf(home).filter((each) => each.home === home).length;
      blocks.push(isWhole ? `All of ${link}.` : `From ${link}: ${names.join(", ")}.`);
    }
    const own = exported.filter(({ home }) => home === entry);
    for (const kind of KINDS) {
      const lines = own
        .filter(({ symbol }) => kindOf(surface, symbol) === kind)
        .flatMap((each) => linesOf(surface, each));
      if (lines.length > 0) blocks.push(`### ${kind}`, lines.join("\n"));
    }
  }
  return `${blocks.join("\n\n")}\n`;
}

/**
 * @param {Surface} surface
 * @param {ts.Symbol} symbol
 * @returns {(typeof KINDS)[number]}
 */
function kindOf({ checker }, symbol) {
  if (symbol.flags & ts.SymbolFlags.Class) return "Classes";
  if (!(symbol.flags & ts.SymbolFlags.Value)) return "Types";
  return checker.getTypeOfSymbol(symbol).getCallSignatures().length > 0 ? "Functions" : "Constants";
}

/**
 * A name, and below it those of its own members that have something to say.
 * @param {Surface} surface
 * @param {import("./surface.js").Export} exported
 * @returns {string[]}
 */
function linesOf(surface, { name, symbol, summary }) {
  const members = [
    ...(symbol.members?.values() ?? []),
    ...(symbol.flags & ts.SymbolFlags.Class ? (symbol.exports?.values() ?? []) : []),
  ];
  const named = members.filter(
    (member) =>
      member.flags & (ts.SymbolFlags.Property | ts.SymbolFlags.Method | ts.SymbolFlags.Accessor) &&
      /^[a-z]\w*$/i.test(member.name) &&
      member.valueDeclaration &&
      !(ts.getCombinedModifierFlags(member.valueDeclaration) & ts.ModifierFlags.Private),
  );
  const described = named.filter((member) => surface.summaryOf(member) !== "");
  const others = named
    .filter((member) => !described.includes(member))
    .map((member) => usageOf(surface, member));
  return [
    `- ${[usageOf(surface, symbol, name), summary].filter(Boolean).join(": ")}`,
    ...described.map((member) => `  - ${usageOf(surface, member)}: ${surface.summaryOf(member)}`),
    ...(others.length > 0 ? [`  - ${others.join(", ")}`] : []),
  ];
}

/**
 * Such as `sum(x, options?)`, once for each overload that reads differently.
 * @param {Surface} surface
 * @param {ts.Symbol} symbol
 * @param {string} [name]
 * @returns {string}
 */
function usageOf({ checker }, symbol, name = symbol.name) {
  const isValue = symbol.flags & ts.SymbolFlags.Value;
  const type = isValue ? checker.getTypeOfSymbol(symbol) : undefined;
  const isAbstract =
    symbol.valueDeclaration &&
    ts.getCombinedModifierFlags(symbol.valueDeclaration) & ts.ModifierFlags.Abstract;
  /** @type {(signature: ts.Signature) => string} */
  const callOf = ({ parameters }) => `${name}(${parameters.map(parameterOf).join(", ")})`;
  const forms = new Set([
    ...(type?.getCallSignatures().map(callOf) ?? []),
    ...(isAbstract
      ? []
      : (type?.getConstructSignatures().map((signature) => `new ${callOf(signature)}`) ?? [])),
  ]);
  if (forms.size === 0) forms.add(symbol.flags & ts.SymbolFlags.Optional ? `${name}?` : name);
  return [...forms].map((form) => `\`${form}\``).join(", ");
}

/**
 * @param {ts.Symbol} parameter
 * @returns {string}
 */
function parameterOf({ name, valueDeclaration: declaration }) {
  if (!declaration || !ts.isParameter(declaration)) return name;
  const pattern = declaration.name;
  const names = ts.isObjectBindingPattern(pattern)
    ? `{ ${pattern.elements.map((element) => (element.propertyName ?? element.name).getText()).join(", ")} }`
    : pattern.getText();
  return `${declaration.dotDotDotToken ? "..." : ""}${names}${declaration.questionToken ? "?" : ""}`;
}
