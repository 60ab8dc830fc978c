// Any other tensor moves to a new backend when it is next used, but one on an asynchronous backend cannot be read
// at such a moment. So `useBackend` fetches the variables that it leaves there, and a model goes on working.
import { BackendError, type HostArray, type StartedBackend } from "@weft/core";
import { isPending, limits } from "./capabilities.ts";
import { onHost, type TensorObject } from "./tensor.ts";

const travellers = new Set<WeakRef<TensorObject>>();
const known = new WeakSet<TensorObject>();
const collector = new FinalizationRegistry<WeakRef<TensorObject>>((gone) => travellers.delete(gone));

/** To be called where a variable may get a value on the current backend. */
export function noteVariable(variable: TensorObject): void {
  if (!limits.isAsynchronous || known.has(variable)) return;
  const reference = new WeakRef(variable);
  known.add(variable);
  travellers.add(reference);
  collector.register(variable, reference);
}

/** Throws the error of a call that no read has reported yet. A variable whose value is lost stays where it is. */
export async function fetchVariables(staying: StartedBackend): Promise<void> {
  const stranded = [...travellers].flatMap((reference) => {
    const variable = reference.deref();
    const { backend, buffer } = variable?.current ?? {};
    if (!variable || !backend || !buffer || backend === staying || !isPending(variable)) return [];
    return [{ variable, backend, buffer, value: variable.current }];
  });
  const nothing: HostArray = { dtype: "int32", shape: [], data: Int32Array.of(0) };
  const reports = [...new Set(stranded.map(({ backend }) => backend))].map(async (backend) =>
    backend.read(backend.upload(nothing)),
  );
  const moves = stranded.map(async ({ variable, backend, buffer, value }) => {
    const array = await backend.read(buffer);
    if (variable.current !== value) return;
    variable.current = Object.assign(onHost({ ...array, data: array.data.slice() }), { held: true });
    variable.exclusive = false;
  });
  const outcomes = await Promise.allSettled([...reports, ...moves]);
  for (const outcome of outcomes.slice(0, reports.length)) {
    // A backend that has broken down is a reason to leave it, and no reason to fail.
    if (outcome.status === "rejected" && !(outcome.reason instanceof BackendError)) throw outcome.reason;
  }
}
