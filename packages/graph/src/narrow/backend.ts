// Stands in front of a backend that has no float64, and takes the float64 in which JavaScript's numbers are traced.
import type {
  Backend,
  CompileOptions,
  DeviceBuffer,
  Executable,
  Graph,
  HostArray,
  Shape,
  StartedBackend,
  TensorType,
} from "@weft/core";
import { forEachNode } from "../ir/traversal.ts";
import { isWide, narrow } from "./narrow.ts";
import { packArray, unpackArray } from "./packing.ts";

class PackedBuffer implements DeviceBuffer {
  readonly dtype = "float64";
  readonly shape: Shape;
  readonly packed: DeviceBuffer;

  constructor(packed: DeviceBuffer) {
    this.shape = packed.shape.slice(0, -1);
    this.packed = packed;
  }
}

function own<Resource>(resource: Resource): Resource | DeviceBuffer {
  return resource instanceof PackedBuffer ? resource.packed : resource;
}

export function needsFloat64(inputs: readonly TensorType[], result: TensorType): boolean {
  return result.dtype === "float64" || inputs.some(({ dtype }) => dtype === "float64");
}

function hasFloat64(graph: Graph): boolean {
  let found = graph.params.some(isWide);
  forEachNode(graph, ({ outputs }) => (found ||= outputs.some(isWide)));
  return found;
}

/** The same backend, but `upload`, `read` and `compile` take float64. Its `apply` still does not. */
export function withoutFloat64(backend: StartedBackend): StartedBackend {
  const originals = new WeakMap<object, Executable>();

  function compile(graph: Graph, options?: CompileOptions): Executable {
    if (!hasFloat64(graph)) return backend.compile(graph, options);
    const executable = backend.compile(narrow(graph, backend.name), options);
    const arePacked = graph.results.map(isWide);
    const front: Executable = {
      run: (inputs, donated) =>
        executable
          .run(inputs.map(own), donated)
          .map((result, at) => (arePacked[at] ? new PackedBuffer(result) : result)),
      ready: executable.ready,
      timings: executable.timings?.bind(executable),
    };
    originals.set(front, executable);
    return front;
  }

  function read(buffer: DeviceBuffer): ReturnType<Backend["read"]> {
    const array = backend.read(own(buffer));
    if (!(buffer instanceof PackedBuffer)) return array;
    return array instanceof Promise ? array.then(unpackArray) : unpackArray(array);
  }

  return {
    name: backend.name,
    capabilities: backend.capabilities,
    start: () => backend.start(),
    upload: (array: HostArray) =>
      array.dtype === "float64" ? new PackedBuffer(backend.upload(packArray(array))) : backend.upload(array),
    read,
    compile,
    apply: backend.apply?.bind(backend),
    dispose: (resource) => backend.dispose(originals.get(resource) ?? own(resource)),
  };
}
