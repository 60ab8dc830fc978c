// Tensors as their backend holds them, for a backend that shares memory with another library.
import { ArgumentError, describe, type DeviceBuffer } from "@weft/core/internal";
import { context, refuse } from "./block.ts";
import { activeBackend } from "./capabilities.ts";
import { bufferOn } from "./device.ts";
import { isTensor, onDevice, type Tensor, unwrap, wrap } from "./tensor.ts";
import { snapshot } from "./variable.ts";

/** A tensor's storage on the current backend. It keeps this value, whatever happens to the tensor or variable. */
export function toDeviceBuffer(given: Tensor): DeviceBuffer {
  if (!isTensor(given)) {
    throw new ArgumentError(`toDeviceBuffer: expected a tensor, but got ${describe(given)}.`, {
      fix: "Make one with tensor().",
    });
  }
  if (context.block)
    throw refuse("A traced tensor has no storage.", "Call toDeviceBuffer outside the compiled function.");
  const tensor = unwrap(snapshot(given));
  const buffer = bufferOn(activeBackend(), tensor);
  tensor.shared = true;
  return buffer;
}

/** A tensor of storage that the current backend has made. */
export function fromDeviceBuffer(buffer: DeviceBuffer): Tensor {
  if (isTensor(buffer) || typeof buffer?.dtype !== "string" || !Array.isArray(buffer.shape)) {
    throw new ArgumentError(`fromDeviceBuffer: expected a backend's buffer, but got ${describe(buffer)}.`, {
      fix: "Pass what the backend's own functions return.",
    });
  }
  return wrap(Object.assign(onDevice(buffer, activeBackend()), { shared: true }));
}
