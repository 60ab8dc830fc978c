// All that TensorFlow.js does without running a kernel, and that a trace would therefore miss.
import { hookBuffers } from "./buffers.ts";
import { hookCategoryEncoding } from "./category-encoding.ts";
import { hookGradients } from "./gradients.ts";
import { hookLayers } from "./layers.ts";
import { hookOptimizers } from "./optimizers.ts";
import { hookRandomness } from "./randomness.ts";
import { hookTensors } from "./tensors.ts";

let areInstalled = false;

export function installHooks(): void {
  if (areInstalled) return;
  areInstalled = true;
  // A later hook on the same method comes first.
  for (const hook of [hookTensors, hookBuffers, hookRandomness, hookOptimizers]) hook();
  for (const hook of [hookLayers, hookCategoryEncoding, hookGradients]) hook();
}
