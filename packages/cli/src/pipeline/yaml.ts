import { readingFile } from "@weft/core/internal";
import { FormatError } from "@weft/core/internal/environment";
import type { PipelineSpec } from "@weft/core/pipeline";
import { loadPipelineSpec } from "@weft/pipelines-dsl";
import { isUtf8 } from "node:buffer";

const MAX_BYTES = 64 * 2 ** 20;

/** A KFP file: a compiled pipeline, or one component. */
export async function readSpec(file: string): Promise<PipelineSpec> {
  const bytes = await readingFile(file, (source) => {
    if (source.size <= MAX_BYTES) return source.read(0, source.size);
    throw new FormatError(`${file} is larger than ${MAX_BYTES / 2 ** 20} MiB, which no pipeline is.`, {
      site: null,
    });
  });
  if (!isUtf8(bytes))
    throw new FormatError(`${file} is not UTF-8 text.`, { fix: "Save it as UTF-8.", site: null });
  return loadPipelineSpec(new TextDecoder().decode(bytes), { file });
}
