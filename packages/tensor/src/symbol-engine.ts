// Traces and runs symbols for @weft/symbol, which finds this in the container.
import {
  allow,
  container,
  isNamed,
  List,
  settle,
  sizeOf,
  SYMBOL_ENGINE,
  type SymbolEngine,
} from "@weft/core/internal";
import { jit, releasePrograms } from "./jit/jit.ts";
import { reshape, stack, sum } from "./ops/index.ts";
import { defaultRandomState } from "./random/generator.ts";
import { box, evaluate, isTensor, isTracing, isVariable, snapshot, trace } from "./runtime/index.ts";
import { type Tensor, type Variable, variable, weaken } from "./runtime/index.ts";
import { unwrap } from "./runtime/tensor.ts";
import { truthOf } from "./staging/index.ts";
import { grad, stopGradient } from "./transforms/index.ts";

function toTensor(given: unknown): Tensor {
  const value = settle(given);
  if (value instanceof List || Array.isArray(value)) return stack(value as Tensor[]);
  return box(value as Tensor);
}

const engine: SymbolEngine<Tensor> = {
  get isTracing() {
    return isTracing();
  },
  isTensor,
  isVariable,
  toTensor,
  variable,
  snapshot,
  stopGradient,
  sum: (tensor) => sum(tensor),
  assign: (target, value) => (target as Variable).assign(value),
  free: (tensor) => tensor.dispose(),
  randomState: () => snapshot(defaultRandomState),

  toCondition(given) {
    const value = toTensor(given);
    const isSingle = value.shape.length > 0 && sizeOf(value.shape) === 1;
    return truthOf(unwrap(isSingle ? reshape(value, []) : value));
  },

  infer(fn, types) {
    const marked = (param: Tensor, at: number): Tensor =>
      types[at].number ? weaken(param, types[at].number === "whole") : param;
    return trace((params) => fn(params.map(marked)), types).outputs.map((output) => {
      const { dtype, shape, weakness } = unwrap(output);
      return { dtype, shape, number: dtype === "bool" ? undefined : weakness };
    });
  },

  compile(name, fn) {
    const compiled = jit(allow(fn), { name });
    return { call: (inputs) => compiled([...inputs]), dispose: () => releasePrograms(compiled) };
  },

  differentiate(fn, inputs) {
    const split = allow((params: Tensor[]): [Tensor, Tensor[]] => {
      const [scalar, ...others] = fn(params);
      return [scalar, others];
    });
    const [gradients, others] = grad(split, { hasAux: true })([...inputs]);
    return [...gradients, ...others];
  },

  replay(randomState, fn) {
    const { region, captures, outputs } = trace(() => {
      defaultRandomState.assign(randomState);
      return fn();
    }, []);
    return evaluate(region, captures).slice(0, outputs.length);
  },
};

if (isNamed("SYMBOL_ENGINE")) container.register(SYMBOL_ENGINE, { useValue: engine });
