// One symbol, with operators, attributes, a state, a loop and a branch, as Weft's JSON and as MXNet's files.
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { saveCheckpoint, sym } from "@weft/mxnet";
import { tensor } from "@weft/sdk";
import { buildSymbol, group, stackSymbols, type Sym, variable } from "@weft/symbol";

function network(): Sym {
  const data = variable("data", { shape: [1, 2] });
  const layer = sym.FullyConnected(data, { name: "fc", num_hidden: 2, attrs: { __stage__: "1" } });
  const totals = buildSymbol(() => {
    const seen: number[] = [];
    let total = 0;
    for (const row of variable("rows")) {
      if (row > 0) total += Math.sqrt(row);
      seen.push(total);
    }
    return stackSymbols(seen);
  });
  const norm = sym.BatchNorm(layer, { name: "norm", eps: 1, fix_gamma: false });
  return group([norm, sym.relu(totals, { name: "totals" })]);
}

export async function writeSymbol(path: string): Promise<void> {
  await writeFile(path, JSON.stringify(network()));
}

export async function writeMxnetCheckpoint(folder: string): Promise<void> {
  const params = {
    fc_weight: tensor([1, 2, 3, 4], { shape: [2, 2] }),
    fc_bias: tensor([1, -1]),
    norm_gamma: tensor([1, 2]),
    norm_beta: tensor([0, 10]),
    norm_moving_mean: tensor([2, 2]),
    norm_moving_var: tensor([3, 15]),
  };
  await mkdir(folder);
  await saveCheckpoint(join(folder, "net-symbol.json"), join(folder, "net-0000.params"), {
    symbol: network(),
    params,
  });
}
