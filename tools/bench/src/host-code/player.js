// One side of a race, in a process or a page of its own: it times a kernel when asked.
// It is plain JavaScript, since the side that runs them as written has no loader.
"use no graph";

/**
 * @param {{ KERNELS: Record<string, () => number>, traced?: (x: number) => number }} kernels
 * @param {(fn?: (x: number) => number) => void} [trace]
 */
export function play({ KERNELS, traced }, trace) {
  /** @param {import("./players.ts").Request} request */
  const answer = ({ kernel, traces = 0 }) => {
    if (kernel === undefined) return Object.keys(KERNELS);
    // A real program has tensors, and traces something now and then.
    for (let count = 0; count < traces; count++) trace?.(traced);
    const start = performance.now();
    const result = KERNELS[kernel]();
    return { milliseconds: performance.now() - start, result };
  };
  if (typeof process === "undefined") return void Object.assign(globalThis, { answer });
  process.on("message", (request) => process.send?.(answer(/** @type {never} */ (request))));
  process.send?.("ready");
}
