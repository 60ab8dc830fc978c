// Variables: the one mutable kind of tensor. During a trace, each block remembers what it assigned, so that
// branches can be rolled back and merged.
import {
  ArgumentError,
  describe,
  type DType,
  DTypeError,
  formatShape,
  type HostArray,
  isFloat,
  rangeOf,
  sameShape,
  ShapeError,
  type TensorType,
  userSite,
} from "@weft/core/internal";
import { apply, scalar } from "./apply.ts";
import { context } from "./block.ts";
import { check } from "./check.ts";
import { isWhole } from "./numbers.ts";
import { scalarFlagOf } from "./stretching.ts";
import {
  isTensor,
  type Operand,
  type Tensor,
  TensorObject,
  unwrap,
  type Variable,
  VariableObject,
  wrap,
} from "./tensor.ts";
import { noteVariable } from "./travellers.ts";

/** A variable with this value, shape and dtype. A number becomes a float32 scalar. */
export function variable(initial: Operand | boolean): Variable {
  checkOperand("variable", initial);
  const isNumber = !isTensor(initial) || unwrap(initial).weakness !== undefined;
  const isBoolean = isTensor(initial) ? initial.dtype === "bool" : typeof initial === "boolean";
  const dtype = isBoolean ? "bool" : isNumber ? "float32" : initial.dtype;
  const made = new VariableObject({ dtype, shape: isTensor(initial) ? initial.shape : [] });
  const value = unwrap(conform(made, initial));
  value.held = true;
  made.current = context.block?.adopt(value) ?? value;
  context.block?.trace.session.created.set(made, context.block);
  noteVariable(made);
  return made as unknown as Variable;
}

/** A variable's value as it is now, which later assignments leave alone. Any other tensor is its own. */
export function snapshot(given: Tensor): Tensor {
  const tensor = unwrap(given);
  if (!tensor.current) return given;
  if (context.block) return wrap(context.block.adopt(tensor));
  tensor.exclusive = false;
  tensor.current.held = true;
  return wrap(tensor.current);
}

/** Sets a variable to a tensor of its own type. */
export function store(target: VariableObject, value: TensorObject): void {
  const { block } = context;
  noteVariable(target);
  if (block) {
    const adopted = block.adopt(value);
    const isLocal = block.trace.session.created.get(target) === block;
    if (!isLocal && !block.assigned.has(target)) block.assigned.set(target, target.current);
    target.current = adopted;
  } else {
    value.held = true;
    target.current = value;
    target.exclusive = false;
  }
}

function checkOperand(name: string, value: unknown): Operand | boolean {
  if (isTensor(value) || typeof value === "number" || typeof value === "boolean") return value;
  throw new ArgumentError(`${name}: expected a tensor or a number, but got ${describe(value)}.`, {
    fix: "Make a tensor first, as in tensor([1, 2, 3]).",
  });
}

/** A value in a variable's type. Scalars stretch, and nothing is truncated or wrapped in silence. */
export function conform({ dtype, shape }: TensorType, value: unknown): Tensor {
  const given = checkOperand("assign", value);
  if (!isFloat(dtype) && !fitsInteger(dtype, given)) {
    throw new DTypeError(`assign: the variable holds ${dtype}, and the value is ${describe(given)}.`, {
      fix: `Cast the value to ${dtype} first, or make the variable from a float tensor.`,
    });
  }
  let tensor = isTensor(given) ? snapshot(given) : scalar(given, dtype);
  if (tensor.dtype !== dtype || unwrap(tensor).weakness) {
    const converted = apply({ op: "cast", dtype }, [tensor]);
    if (!isFloat(dtype) && unwrap(tensor).weakness && tensor.dtype !== "bool") checkKept(tensor, converted);
    tensor = converted;
  }
  // A scalar really is broadcast here, so the result no longer stands for one.
  if (scalarFlagOf(unwrap(tensor))) tensor = apply({ op: "reshape", shape: tensor.shape }, [tensor]);
  if (sameShape(tensor.shape, shape) && shape[0] !== -1) return tensor;
  if (tensor.shape.length === 0) return apply({ op: "broadcast", shape }, [tensor]);
  throw new ShapeError(
    `assign: the variable has the shape ${formatShape(shape)}, and the value ${formatShape(tensor.shape)}.`,
    { fix: "A variable keeps one fixed shape. Reshape or broadcast the value to it." },
  );
}

/** A traced number may fit, and is checked when it is known. */
function fitsInteger(dtype: DType, value: Operand | boolean): boolean {
  if (typeof value === "boolean") return true;
  const [least, most] = rangeOf(dtype);
  if (!isTensor(value)) return Number.isInteger(value) && value >= least && value <= most;
  if (unwrap(value).weakness) return value.dtype === "bool" || isWhole(value);
  if (isFloat(value.dtype)) return false;
  const [from, to] = rangeOf(value.dtype);
  return from >= least && to <= most;
}

/** Fails unless a traced number came through a cast unchanged. */
function checkKept(number: Tensor, converted: Tensor): void {
  const site = userSite();
  const template = ["assign: the number ", ` does not fit ${converted.dtype}.`];
  const handler = ([{ data }]: readonly HostArray[]): never => {
    throw new DTypeError(template.join(String(data[0])), { fix: "Give the variable a wider dtype.", site });
  };
  const isKept = apply({ op: "eq" }, [apply({ op: "cast", dtype: number.dtype }, [converted]), number]);
  check(isKept, { errorName: DTypeError.name, template, handler }, [number]);
}

Object.defineProperty(VariableObject.prototype, "assign", {
  configurable: true,
  writable: true,
  value: function assign(this: VariableObject, value: Operand | boolean): void {
    store(this, unwrap(conform(this, value)));
  },
});
