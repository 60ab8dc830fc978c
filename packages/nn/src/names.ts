// The package's public names.
export type { CheckpointTarget } from "./checkpoint/contents.ts";
export {
  loadCheckpoint,
  loadCheckpointMetadata,
  type LoadCheckpointOptions,
  type LoadCheckpointResult,
} from "./checkpoint/load.ts";
export { encodeCheckpoint, saveCheckpoint, type SaveCheckpointOptions } from "./checkpoint/save.ts";
export { loadTensors, saveTensors, type TensorFile } from "./checkpoint/tensors.ts";
export * from "./initializers.ts";
export * from "./layers/attention.ts";
export * from "./layers/convolution.ts";
export * from "./layers/dropout.ts";
export * from "./layers/embedding.ts";
export * from "./layers/linear.ts";
export * from "./layers/normalization.ts";
export * from "./layers/recurrent.ts";
export type { PrecisionOptions, WeightOptions } from "./layers/weights.ts";
export * from "./losses.ts";
export * from "./modules/module.ts";
export { buffer, freeze, isFrozen, type ParameterTree, unfreeze } from "./modules/parameters.ts";
export * from "./modules/sequential.ts";
export * from "./optimizers/adam.ts";
export { clipByGlobalNorm, clipByValue, globalNorm, type Gradients } from "./optimizers/gradients.ts";
export {
  type GroupOptions,
  type LearningRate,
  Optimizer,
  type OptimizerOptions,
  type ParameterGroup,
  type Update,
} from "./optimizers/optimizer.ts";
export * from "./optimizers/schedules.ts";
export * from "./optimizers/sgd.ts";
