// An opt-in: with `import type {} from "@weft/sdk/number-types"` anywhere in a project, every number has a tensor's
// methods, so `Tensor` and `number` are one type. `x = x + f(x)` then type-checks everywhere, but so does `(3).shape`.
import type { TensorMethods } from "@weft/tensor";

declare global {
  // eslint-disable-next-line @typescript-eslint/no-empty-object-type
  interface Number extends TensorMethods {}
}
