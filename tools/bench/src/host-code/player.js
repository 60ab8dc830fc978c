// One side of a race, in a process of its own: it loads the kernels that it is sent, and times one when asked.
// It is plain JavaScript, since the side that runs them as written has no loader.
"use no graph";

/** @typedef {{ KERNELS: Record<string, () => number>, traced?: (x: number) => number }} Kernels */

const weft = process.argv[2] === "converted" ? await import("@weft/sdk") : undefined;
/** @type {Kernels} */
let kernels = { KERNELS: {} };

/** @param {import("./race.ts").Request} request */
async function answer(request) {
  if ("code" in request) {
    // A data URL passes the loader by, so this is exactly the text that was sent.
    kernels = await import(`data:text/javascript,${encodeURIComponent(request.code)}`);
    return Object.keys(kernels.KERNELS);
  }
  // A real program has tensors, and traces something now and then.
  if (request.traces) weft?.jit(kernels.traced ?? weft.abs)(weft.tensor(0.25));
  const start = performance.now();
  const result = kernels.KERNELS[request.kernel]();
  return { milliseconds: performance.now() - start, result };
}

process.on("message", (request) => {
  void answer(/** @type {import("./race.ts").Request} */ (request)).then((reply) => process.send?.(reply));
});
process.send?.("ready");
