/** The optional parts of conversion. Each is on unless it is switched off. */
export const FEATURES = ["asserts", "lists", "logicalExpressions", "nameScopes"] as const;

/** A part of staging that can be switched off. */
export type Feature = (typeof FEATURES)[number];
