export type { OverloadSignatures } from "./signatures.ts";
