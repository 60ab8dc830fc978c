import { readingFile } from "@weft/core/internal";
import { FormatError } from "@weft/core/internal/environment";
import type { PipelineSpec } from "@weft/core/pipeline";
import { loadPipelineSpec } from "@weft/pipelines-dsl";

const MAX_BYTES = 64 * 2 ** 20;

/** A KFP file: a compiled pipeline, or one component. */
export async function readSpec(file: string): Promise<PipelineSpec> {
  const bytes = await readingFile(file, (source) => {
    if (source.size <= MAX_BYTES) return source.read(0, source.size);
    throw new FormatError(`${file} is larger than ${MAX_BYTES / 2 ** 20} MiB, which no pipeline is.`, {
      site: null,
    });
  });
  return loadPipelineSpec(new TextDecoder().decode(bytes), { file });
}
