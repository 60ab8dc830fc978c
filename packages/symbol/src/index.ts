export type { Inferred, Operator, OperatorContext, OptionType, PartialShape } from "@weft/core";
export type {
  BindOptions,
  CallOptions,
  Executor,
  GradientRequest,
  SymbolTypes,
} from "./execution/executor.ts";
export { fromJSON } from "./from-json.ts";
export { attrScope, nameScope } from "./graph/scopes.ts";
export type { Inference, NodeInfo } from "./inference/reports.ts";
export { buildSymbol, stackSymbols } from "./javascript/overloads.ts";
export type { SymbolJSON } from "./json.ts";
export { type Bounds, type Defaulted, type Option, option } from "./operators/option-types.ts";
export { operator, registerOperator } from "./operators/registry.ts";
export type {
  Keywords,
  OperatorDefinition,
  OperatorFunction,
  ParsedOptions,
  TensorFunctionOptions,
} from "./operators/registry.ts";
export { asSymbol, group, isSymbol, SymbolGraph, useSymbolClass, variable } from "./symbol.ts";
export type { Input, Sym, VariableOptions } from "./symbol.ts";
