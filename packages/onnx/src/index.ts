export {
  type ExportedModel,
  exportOnnx,
  type ExportOptions,
  type OnnxState,
  saveOnnx,
  type SymbolExamples,
} from "./export.ts";
export { graphToOnnx, type GraphToOnnxOptions, type OnnxModel, type OnnxPort } from "./graph.ts";
export { ExportError } from "./model/writer.ts";
