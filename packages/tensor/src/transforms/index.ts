export { customGradient, stopGradient } from "./custom.ts";
export { grad, gradients, type GradientsResult, type GradOptions, valueAndGrad } from "./grad.ts";
export { hessian, jacobian, type JacobianOptions } from "./jacobian.ts";
export { jvp, vjp } from "./products.ts";
export { type MappedAxes, vmap, type VmapOptions } from "./vmap.ts";
