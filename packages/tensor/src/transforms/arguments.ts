// Checks what a transformation is given, and takes trees apart into the tensors that it works on.
import {
  allow,
  ArgumentError,
  describe,
  DTypeError,
  formatShape,
  isDynamic,
  isFloat,
  sameShape,
  ShapeError,
} from "@weft/core/internal";
import { MATH } from "../ops/javascript.ts";
import { op } from "../ops/op.ts";
import * as p from "../ops/primitives.ts";
import {
  box,
  flatten,
  isTensor,
  isWeak,
  type Operand,
  refuseUnconverted,
  snapshot,
  strengthen,
  type Structure,
  type Tensor,
  weaken,
} from "../runtime/index.ts";
import { containerOf, entriesOf, isOperand } from "../runtime/tree.ts";

/** The function to trace for `f`: itself, or the tensor version of one of `Math`'s. */
export function traceable<Given>(name: string, f: Given): Given {
  if (typeof f !== "function") {
    throw new ArgumentError(`${name}: expected a function, but got ${describe(f)}.`, {
      fix: "Pass the function itself, not what it returns.",
    });
  }
  if (Object.hasOwn(MATH, f.name) && Reflect.get(Math, f.name) === f) return MATH[f.name] as Given;
  refuseUnconverted(f, name);
  return f;
}

/** Runs checks from the op library, so that their errors carry this name. */
export function asOp<Result>(name: string, check: () => Result): Result {
  return op(name, check)();
}

/** Names a transformed function after its source, and marks it as safe to call with symbolic values. */
export function derived<Made extends object>(
  name: string,
  source: { readonly name: string },
  made: Made,
): Made {
  return allow(Object.defineProperty(made, "name", { value: `${name}(${source.name})` }));
}

/** The tensors of a tree to differentiate by. A number is one too, and is no longer taken for an integer. */
export function differentiable(
  name: string,
  role: string,
  tree: unknown,
): { leaves: Tensor[]; structure: Structure } {
  const { leaves, structure } = flatten(tree);
  if (leaves.length === 0) {
    throw new ArgumentError(`${name}: ${role} is ${describe(tree)}, with no tensor to differentiate by.`, {
      fix: "Pass tensors, in arrays, plain objects or Maps. For a model's variables, use gradients(() => loss, variables).",
    });
  }
  refuseHidden(name, role, structure);
  const tensors = leaves.map((leaf) => {
    const tensor = snapshot(box(leaf));
    if (isFloat(tensor.dtype)) return isWeak(tensor) ? weaken(tensor, false) : tensor;
    throw new DTypeError(`${name}: ${role} holds ${describe(tensor)}, and only floats have derivatives.`, {
      fix: "Cast it to float32, or pass it as another argument.",
    });
  });
  return { leaves: tensors, structure };
}

/** What a tree does not take apart is copied into its gradient, where values would pass for their own derivatives. */
function refuseHidden(name: string, role: string, node: Structure): void {
  if (node.kind === "leaf") return;
  if (node.kind !== "static") return node.children.forEach((child) => refuseHidden(name, role, child));
  if (!holdsValues(node.value, new Set())) return;
  throw new ArgumentError(`${name}: ${role} holds ${describe(node.value)}, which cannot be taken apart.`, {
    fix: "Pass its values as tensors, in arrays, plain objects or Maps. If they are constants, pass it separately.",
  });
}

function holdsValues(value: unknown, seen: Set<unknown>): boolean {
  if (isTensor(value)) return isFloat(value.dtype);
  if (value instanceof Float32Array || value instanceof Float64Array) return true;
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value) || seen.has(value))
    return false;
  seen.add(value);
  const parts: unknown[] =
    value instanceof Map || value instanceof Set ? [...value.values()] : Object.values(value);
  return parts.some((part) => holdsValues(part, seen));
}

/** Gives a result the number mark of the value that it belongs to. */
export function markedLike(tensor: Tensor, model: Tensor): Tensor {
  return isWeak(model) ? weaken(tensor, false) : tensor;
}

/** What stands in `given` at the place of each leaf of `structure`. What `covers` accepts stands for a whole subtree. */
export function alongside(
  name: string,
  role: string,
  structure: Structure,
  given: unknown,
  covers: (value: unknown) => boolean,
): unknown[] {
  const found: unknown[] = [];
  const visit = (node: Structure, value: unknown, path: string): void => {
    if (node.kind === "static") return;
    if (node.kind === "leaf") return void found.push(value);
    if (covers(value)) return node.children.forEach((child) => visit(child, value, path));
    const entries = new Map(containerOf(value) === node.kind ? entriesOf(value as object, node.kind) : []);
    const missing = node.keys.some((key, at) => node.children[at].kind !== "static" && !entries.has(key));
    if (
      containerOf(value) !== node.kind ||
      missing ||
      [...entries.keys()].some((key) => !node.keys.includes(key))
    ) {
      const expected =
        node.kind === "array"
          ? `an array of ${node.keys.length}`
          : `${node.kind === "map" ? "a Map" : "an object"} with the keys ${node.keys.map(describe).join(", ")}`;
      throw new ArgumentError(`${name}: ${role}${path} should be ${expected}.`, {
        fix: "Give it the same structure as the values that it goes with.",
      });
    }
    node.children.forEach((child, at) =>
      visit(child, entries.get(node.keys[at]), `${path}[${describe(node.keys[at])}]`),
    );
  };
  visit(structure, given, "");
  return found;
}

/**
 * A tangent or cotangent for each of `models`, in its dtype, from a tree of their structure. A number stands for a
 * tensor full of it, and null for zeros.
 */
export function directionsFor(
  name: string,
  role: string,
  structure: Structure,
  models: readonly Tensor[],
  given: unknown,
): Tensor[] {
  return alongside(name, role, structure, given, (value) => value === null).map((value, at) => {
    const model = models[at];
    const direction = value === null || !isFloat(model.dtype) ? 0 : value;
    if (!isOperand(direction)) {
      throw new ArgumentError(`${name}: ${role} should hold tensors, not ${describe(direction)}.`, {
        fix: "Give a tensor or a number for each value, or null for zeros.",
      });
    }
    return conform(name, role, direction, model);
  });
}

function conform(name: string, role: string, given: Operand, model: Tensor): Tensor {
  const tensor = p.cast(strengthen(snapshot(box(given))), model.dtype);
  if (sameShape(tensor.shape, model.shape)) return tensor;
  if (!isTensor(given) || isWeak(given)) return p.broadcast(tensor, model.shape, model);
  const mayFit =
    [tensor, model].some(({ shape }) => isDynamic(shape)) &&
    tensor.shape.length > 0 &&
    model.shape.length > 0;
  if (mayFit && sameShape(tensor.shape.slice(1), model.shape.slice(1))) return p.reshape(tensor, model.shape);
  throw new ShapeError(
    `${name}: ${role} has the shape ${formatShape(tensor.shape)} for a value of ${formatShape(model.shape)}.`,
    {
      fix: "Give each the shape of the value that it goes with.",
    },
  );
}
