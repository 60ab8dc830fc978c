import { allow } from "@weft/core";
import * as names from "./names.ts";
import "./registered.ts";

// These functions branch only on plain values, so calling them with symbolic ones needs no warning.
// A bundler makes getters of a namespace's members, so they are copied out of it.
allow({ ...names });

export * from "./names.ts";
