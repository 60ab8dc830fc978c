import { allow } from "@weft/core";
import * as names from "./names.ts";

// These functions branch only on plain values, so calling them with symbolic ones needs no warning.
allow(names);

export * from "./names.ts";
