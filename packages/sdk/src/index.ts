// The composition root: importing the backends registers them. Bundlers leave all but cpu out of a page.
import "@weft/backend-cpu";
import "@weft/backend-kit";
import "@weft/backend-native";

export {
  allow,
  ArgumentError,
  BackendError,
  DTypeError,
  FileError,
  FormatError,
  GraphError,
  IndexError,
  InterruptedError,
  OutOfMemoryError,
  RegistryError,
  ShapeError,
  StagingError,
  WeftError,
} from "@weft/core";
export * from "@weft/data";
export * from "@weft/nn";
export * from "@weft/registry";
export * from "@weft/tensor";
