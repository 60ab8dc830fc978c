// Stands in front of a backend that lacks something, and refuses what needs it before the backend sees it.
import {
  DTYPES,
  firstLack,
  lackError,
  lackFor,
  type StartedBackend,
  type TensorType,
} from "@weft/core/internal";

/** The same backend, if it lacks nothing. */
export function withinCapabilities(backend: StartedBackend): StartedBackend {
  const { name, capabilities } = backend;
  const { dtypes, lacks = [] } = capabilities;
  if (lacks.length === 0 && DTYPES.every((dtype) => dtypes.includes(dtype))) return backend;

  const admit = (op: string, { dtype }: TensorType): void => {
    if (!dtypes.includes(dtype)) throw lackError(name, { op }, dtype);
  };
  const apply = backend.apply?.bind(backend);
  return {
    name,
    capabilities,
    start: () => backend.start(),
    upload(array) {
      admit("a tensor here", array);
      return backend.upload(array);
    },
    read: (buffer) => backend.read(buffer),
    compile(graph, options) {
      const found = firstLack(capabilities, graph);
      if (found) throw lackError(name, found.node, found.lack);
      for (const { type } of graph.params) admit(`an input of ${graph.name}`, type);
      return backend.compile(graph, options);
    },
    apply:
      apply &&
      ((operation, inputs, type) => {
        const lack = lackFor(capabilities, operation.op, [...inputs, type]);
        if (lack !== undefined) throw lackError(name, operation, lack);
        return apply(operation, inputs, type);
      }),
    dispose: (resource) => backend.dispose(resource),
  };
}
