// A lint rule for the packages that the bundler plugin trims. A minified page has only the Tensor methods that its
// own code names, so these packages must call ops as functions.

/** What every tensor has, whatever is trimmed. */
const ALWAYS_THERE = new Set(
  "shape dtype length ndim size T item toArray dataSync data toJSON dispose assign".split(" "),
);

/** @type {import("eslint").Rule.RuleModule} */
export const noOpMethods = {
  meta: { messages: { method: "Call {{name}} as a function: a page may not have the method." } },
  create: (context) => ({
    MemberExpression(node) {
      if (node.computed || node.property.type !== "Identifier") return;
      const { name } = node.property;
      if (ALWAYS_THERE.has(name) || name in Number.prototype) return;
      const type = context.sourceCode.parserServices.getTypeAtLocation(node.object).getNonNullableType();
      if (["dataSync", "toFixed", name].every((member) => type.getProperty(member)))
        context.report({ node, messageId: "method", data: { name } });
    },
  }),
};
