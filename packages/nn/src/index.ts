import { allow, ifUsed } from "@weft/core/internal";
import * as names from "./names.ts";
import "./registered.ts";

// These functions branch only on plain values, so calling them with symbolic ones needs no warning.
allow(ifUsed(names));

export * from "./names.ts";
