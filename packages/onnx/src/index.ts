export {
  type ExportedModel,
  exportOnnx,
  type ExportOptions,
  type OnnxState,
  savedGraphToOnnx,
  saveOnnx,
  type SymbolExamples,
} from "./export.ts";
export { graphToOnnx, type GraphToOnnxOptions, type OnnxModel, type OnnxPort } from "./graph.ts";
export { ExportError } from "./model/writer.ts";
