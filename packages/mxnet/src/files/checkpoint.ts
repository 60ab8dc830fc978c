// A checkpoint is a symbol file and a file of parameters.
import { ArgumentError, FormatError, isRecord, listNames, writeFileDurably } from "@weft/core/internal";
import { isSymbol, type Sym } from "@weft/symbol";
import { isTensor, type Tensor } from "@weft/tensor";
import { encodeParams, loadParams } from "./params-file.ts";
import { encodeSymbol, type FileSource, loadSymbol } from "./symbol-file.ts";

/** A network and its parameters. */
export interface Checkpoint {
  readonly symbol: Sym;
  /** The weights and the auxiliary states, by name. */
  readonly params: Record<string, Tensor>;
}

/** Reads a `-symbol.json` and the `.params` file that was saved with it. */
export async function loadCheckpoint(symbolFile: FileSource, paramsFile: FileSource): Promise<Checkpoint> {
  const symbol = await loadSymbol(symbolFile);
  const params = await loadParams(paramsFile);
  const [names, given] = [symbol.listArguments(), Object.keys(params)];
  if (
    given.length > 0 &&
    ![...names, ...symbol.listAuxiliaryStates()].some((name) => Object.hasOwn(params, name))
  ) {
    throw new FormatError(
      `None of the parameters (${listNames(given.slice(0, 3))}…) is an argument of the symbol (${listNames(names.slice(0, 3))}…).`,
      { fix: "Give two files that were saved together. From Gluon, use export, and not save_parameters." },
    );
  }
  return { symbol, params };
}

/** Writes both files in the layouts of MXNet 1.x. Parameters that the symbol does not use are left out. */
export async function saveCheckpoint(
  symbolPath: string | URL,
  paramsPath: string | URL,
  checkpoint: Checkpoint,
): Promise<void> {
  const { symbol, params } = (checkpoint as Partial<Checkpoint> | undefined) ?? {};
  if (
    !isSymbol(symbol) ||
    !isRecord(params) ||
    !Object.values(params).every(isTensor) ||
    String(symbolPath) === String(paramsPath)
  ) {
    throw new ArgumentError("saveCheckpoint: it needs two different paths, a symbol, and tensors by name.", {
      fix: 'Write saveCheckpoint("net-symbol.json", "net-0000.params", { symbol, params }).',
    });
  }
  const prefixed = (prefix: string, names: string[]): [string, Tensor][] =>
    names.filter((name) => Object.hasOwn(params, name)).map((name) => [prefix + name, params[name]]);
  const arrays = [
    ...prefixed("arg:", symbol.listArguments()),
    ...prefixed("aux:", symbol.listAuxiliaryStates()),
  ];
  await writeFileDurably(paramsPath, encodeParams(arrays));
  await writeFileDurably(symbolPath, [encodeSymbol(symbol)]);
}
