/** The optional parts of conversion. Each is on unless it is switched off. */
export const FEATURES = ["asserts", "lists", "logicalExpressions", "nameScopes"] as const;

export type Feature = (typeof FEATURES)[number];
