// Looks a plugin over as it starts, so that a mistake in it is named at once and not met in the middle of an op.
import { DTYPES } from "../dtype.ts";
import { BackendError } from "../errors.ts";
import { type Backend, BACKEND_CONTRACT, type Capabilities } from "./backend.ts";

const METHODS = ["start", "upload", "read", "compile", "dispose"] as const;

/** Conditions and indices need these two, and a number without float64 needs all four. */
const LEAST_DTYPES = ["float32", "int32", "uint32", "bool"] as const;

function refuse(problem: string, fix: string): never {
  throw new BackendError(problem, { site: null, fix });
}

export function checkContract(contract: number): void {
  if (contract === BACKEND_CONTRACT) return;
  refuse(
    `It was built for version ${String(contract)} of the backend contract, and this Weft has version ${BACKEND_CONTRACT}.`,
    contract > BACKEND_CONTRACT
      ? "Update the @weft packages, or use an older release of the plugin."
      : "Update the plugin.",
  );
}

export function checkMembers(backend: Backend): void {
  const missing = METHODS.filter((method) => typeof backend[method] !== "function");
  if (missing.length > 0)
    refuse(`It has no ${missing.join(", ")}.`, `A backend has the methods ${METHODS.join(", ")}.`);
}

export function checkCapabilities(capabilities: Partial<Capabilities> | undefined): void {
  const { dtypes, synchronous, lacks = [] } = capabilities ?? {};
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
}
