import { faultError, type HostArray, type Indexing, type Site, sizeOf } from "@weft/core";
import { around } from "./walk.ts";

type Access = Indexing & { readonly op: string; readonly site?: Site };

/** Calls `visit` with each picked element's position in x and among the picked, in order. */
function forEachPicked(
  access: Access,
  x: HostArray,
  indices: HostArray,
  visit: (inX: number, inPicked: number) => void,
): void {
  const [outer, size, inner] = around(x.shape, access.axis);
  for (const index of indices.data) {
    if (index < 0 || index >= size) throw faultError(access, "index", index, size);
  }
  const rowsPerBatch = sizeOf(x.shape.slice(access.batchDims, access.axis));
  const picksPerBatch = sizeOf(indices.shape.slice(access.batchDims));
  let picked = 0;
  for (let row = 0; row < outer; row++) {
    const batch = Math.floor(row / rowsPerBatch);
    for (let pick = 0; pick < picksPerBatch; pick++) {
      const index = indices.data[batch * picksPerBatch + pick];
      for (let i = 0; i < inner; i++) visit((row * size + index) * inner + i, picked++);
    }
  }
}

export function gather(access: Access, [x, indices]: readonly HostArray[], out: HostArray): void {
  forEachPicked(access, x, indices, (inX, inPicked) => {
    out.data[inPicked] = x.data[inX];
  });
}

export function scatter(
  access: Access & { readonly combine: "set" | "add" },
  [x, indices, updates]: readonly HostArray[],
  out: HostArray,
): void {
  out.data.set(x.data);
  forEachPicked(access, x, indices, (inX, inPicked) => {
    if (access.combine === "set") out.data[inX] = updates.data[inPicked];
    else out.data[inX] += updates.data[inPicked];
  });
}
