import { WeftError } from "../errors.ts";

/** A pipeline is wired wrongly, cannot be expressed on a target, or meets a value that it cannot go on with. */
export class PipelineError extends WeftError {
  override name = "PipelineError";
}
