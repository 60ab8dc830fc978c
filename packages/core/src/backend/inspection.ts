// Looks a plugin over as it starts, so that a mistake in it is named at once and not met in the middle of an op.
import { DTYPES } from "../dtype.ts";
import { BackendError } from "../errors.ts";
import { BINARY_OPS, COMPARE_OPS, type OpName, UNARY_OPS } from "../graph/operation.ts";
import { type Backend, BACKEND_CONTRACT, type Capabilities, type Feature } from "./backend.ts";

const METHODS = ["start", "upload", "read", "compile", "dispose"] as const;

/** Conditions and indices need these two, and a number without float64 needs all four. */
const LEAST_DTYPES = ["float32", "int32", "uint32", "bool"] as const;

const ARITHMETIC = [...UNARY_OPS, ...BINARY_OPS, ...COMPARE_OPS];

/** As records, so that the type checker sees to it that none is left out. */
// prettier-ignore
const OTHER_OPS: Record<Exclude<OpName, (typeof ARITHMETIC)[number]>, 0> = {
  select: 0, cast: 0, bitcast: 0, broadcast: 0, reshape: 0, transpose: 0, slice: 0, pad: 0, concat: 0, resize: 0,
  length: 0, matmul: 0, conv: 0, convInput: 0, convFilter: 0, constant: 0, iota: 0, reduce: 0, cumulate: 0,
  argsort: 0, gather: 0, scatter: 0, if: 0, loop: 0, print: 0, fail: 0, stopGradient: 0, customGradient: 0,
};
const OTHER_FEATURES: Record<Exclude<Feature, OpName | `${string} on ${string}`>, 0> = {
  "run-time lengths": 0,
  "signed zeros": 0,
  subnormals: 0,
  "NaN and infinity": 0,
};

function refuse(problem: string, fix: string): never {
  throw new BackendError(problem, { site: null, fix });
}

export function checkContract(contract: number): void {
  if (contract >= 1 && contract <= BACKEND_CONTRACT) return;
  refuse(
    `It was built for version ${String(contract)} of the backend contract, and this Weft has version ${BACKEND_CONTRACT}.`,
    contract > BACKEND_CONTRACT
      ? "Update the @weft packages, or use an older release of the plugin."
      : "The first version is 1.",
  );
}

export function checkMembers(backend: Backend): void {
  const missing = METHODS.filter((method) => typeof backend[method] !== "function");
  if (missing.length > 0)
    refuse(`It has no ${missing.join(", ")}.`, `A backend has the methods ${METHODS.join(", ")}.`);
}

export function checkCapabilities(capabilities: Partial<Capabilities> | undefined): void {
  const { dtypes, synchronous, lacks = [], accuracy = {} } = capabilities ?? {};
  if (!Array.isArray(dtypes) || typeof synchronous !== "boolean" || !Array.isArray(lacks)) {
    refuse(
      "Its capabilities are missing or malformed.",
      "Give it `capabilities = { dtypes: DTYPES, synchronous: true }`.",
    );
  }
  const stray = dtypes.findIndex((dtype: unknown) => !DTYPES.some((known) => known === dtype));
  if (stray >= 0) refuse(`Its dtypes include ${String(dtypes[stray])}.`, `Choose from ${DTYPES.join(", ")}.`);
  const missing = LEAST_DTYPES.filter((dtype) => !dtypes.includes(dtype));
  if (missing.length > 0) {
    refuse(`Its dtypes lack ${missing.join(", ")}.`, `Every backend has ${LEAST_DTYPES.join(", ")}.`);
  }
  checkNames(lacks, Object.keys(accuracy));
}

/** A misspelt lack would deny nothing, and the backend would be given what it cannot run. */
function checkNames(lacks: readonly unknown[], coarse: readonly string[]): void {
  const ops = [...ARITHMETIC, ...Object.keys(OTHER_OPS)];
  const others = Object.keys(OTHER_FEATURES);
  const primitives = `The primitives are ${ops.join(", ")}.`;
  for (const lack of lacks) {
    const [, op = "", dtype = DTYPES[0]] = /^(\w+)(?: on (\w+))?$/.exec(String(lack)) ?? [];
    if (others.includes(String(lack)) || (ops.includes(op) && DTYPES.some((it) => it === dtype))) continue;
    refuse(
      `Its lacks include ${JSON.stringify(lack)}, which means nothing to Weft.`,
      `Name a primitive, one on a dtype ("erf on float64"), or one of: ${others.join(", ")}. ${primitives}`,
    );
  }
  const stray = coarse.find((op) => !ops.includes(op));
  if (stray !== undefined) refuse(`Its accuracy names "${stray}", which is no primitive.`, primitives);
}
