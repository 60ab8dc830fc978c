// Finishes the shaders of a split main body. A variable that passes from one shader to another, or to the host,
// gets a cell in the state: a shader loads its cells first, and stores those that it has set last.
import { cast, literal, load } from "../../loops/expressions.ts";
import type { Address, Expression, Statement, Variable } from "../../loops/program.ts";
import { rewrite } from "../../loops/rewrite.ts";
import type { Draft } from "../nests/grid.ts";
import { FETCH, type GpuProgram, type Shader, STATE, STATUS } from "../program.ts";
import type { GpuTarget } from "../target.ts";
import type { Resources } from "./resources.ts";
import type { Split } from "./split.ts";
import { flattened, iterationsFrom, iterationsOf, usesOf, withBlocks } from "./uses.ts";

type Launch = Extract<Statement, { kind: "launch" }>;

export function link(
  { main, hosted, printWords }: Split,
  resources: Resources,
  target: GpuTarget,
): Pick<GpuProgram, "main" | "shaders" | "cells"> {
  const all = flattened(main);
  const launches = all.filter((it) => it.kind === "launch");
  const fetched = new Set(all.flatMap((it) => (it.kind === "call" && it.kernel === FETCH ? it.scalars : [])));
  const isSerial = (launch: Launch): boolean => printWords.has(launch);
  const isGiven = (it: Variable, launch: Launch): boolean =>
    hosted.has(it) || (it.type.element === "index" && !isSerial(launch));
  const forwarded = forwardedInputs(launches, fetched, resources, target);

  const cells = new Map<Variable, number>();
  const addresses = new Map<Variable, Address>();
  const passed = launches.flatMap((launch) => launch.kernel.scalars.filter((it) => !isGiven(it, launch)));
  for (const it of new Set([...passed, ...(fetched as Set<Variable>)])) {
    if (forwarded.has(it)) continue;
    const { element } = it.type;
    const [buffer, word] = resources.inState(
      { name: it.name, dtype: element === "index" ? "int32" : element },
      1,
    );
    addresses.set(it, { buffer, index: literal(0) });
    if (fetched.has(it)) cells.set(it, word);
  }

  const placed = (statements: readonly Statement[]): Statement[] =>
    rewrite(statements, { variable: (it) => it, buffer: resources.place });
  const shaders: Shader[] = [];
  function finish(launch: Launch): Launch {
    const draft = launch.kernel as Draft;
    const scalars = draft.scalars.filter((it) => isGiven(it, launch));
    const loads = draft.scalars.flatMap((it): Statement[] => {
      const [address, input] = [addresses.get(it), forwarded.get(it)];
      if (input) return placed([input]);
      if (!address || scalars.includes(it)) return [];
      return [{ kind: "let", variable: it, value: cast(load(address), it.type.element) }];
    });
    const inner = flattened(draft.body);
    const set = new Set(
      inner.flatMap((it) => (it.kind === "let" || it.kind === "assign" ? it.variable : [])),
    );
    const stores = [...set].flatMap((it): Statement[] => {
      const address = addresses.get(it);
      return address ? [{ kind: "store", ...address, value: cast(it, address.buffer.dtype) }] : [];
    });
    const body = [...loads, ...placed(draft.body), ...stores];
    const bound = (buffer: Address["buffer"]): Address["buffer"][] =>
      buffer.storage.kind === "scratch" ? [] : [buffer.storage.kind === "arena" ? STATE : buffer];
    const buffers = [...new Set([...usesOf(body).buffers].flatMap(bound))];
    const overwrites = inner.some((it) => it.kind === "store" && resources.isDonated(it.buffer));
    const shader: Shader = {
      ...{ name: draft.name, lanes: draft.lanes, buffers, scalars, body },
      written: new Set(flattened(body).flatMap((it) => (it.kind === "store" ? bound(it.buffer) : []))),
      // On what a failed run has left behind, a loop might never end.
      isGuarded:
        overwrites || buffers.includes(STATUS) || (isSerial(launch) && iterationsOf(body) === Infinity),
      printWords: printWords.get(launch) ?? 0,
      spoils: [...set].filter((it) => cells.has(it)),
      iterations: isSerial(launch) ? literal(0) : iterationsFrom(draft.body, new Set(scalars)),
    };
    shaders.push(shader);
    return { ...launch, kernel: shader, scalars, buffers: [] };
  }
  const block = (statements: readonly Statement[]): Statement[] =>
    statements.flatMap((statement) => {
      if (statement.kind === "launch")
        return statement === launches[0] && forwarded.size > 0 ? [] : finish(statement);
      return "body" in statement || statement.kind === "if"
        ? withBlocks(statement, block)
        : placed([statement]);
    });
  return { main: block(main), shaders, cells };
}

/** If the first shader would only load scalar inputs, those that need them can do that, and save a dispatch. */
function forwardedInputs(
  [first, ...others]: readonly Launch[],
  fetched: ReadonlySet<Expression>,
  resources: Resources,
  target: GpuTarget,
): Map<Variable, Statement> {
  const loads = new Map<Variable, Statement>();
  const body = (first as Launch | undefined)?.kernel.body ?? [];
  const assigned = flattened(others.flatMap(({ kernel }) => kernel.body)).filter(
    (it) => it.kind === "assign",
  );
  for (const it of body) {
    const isInput =
      it.kind === "let" && it.value.kind === "load" && resources.portOf(it.value.buffer)?.kind === "input";
    if (!isInput || usesOf([it]).free.size > 0 || fetched.has(it.variable)) return new Map();
    loads.set(it.variable, it);
  }
  const hasRoom = ({ kernel: { buffers, scalars } }: Launch): boolean =>
    buffers.filter(resources.isBound).length + 1 + scalars.filter((it) => loads.has(it)).length <=
    target.bindings;
  return others.every(hasRoom) && !assigned.some((it) => loads.has(it.variable))
    ? loads
    : new Map<Variable, Statement>();
}
