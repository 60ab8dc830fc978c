// Times the same kernels as written and converted.
"use no graph";
import { type Entrant, type Player, type Setting, SETTINGS } from "./players.ts";

const WARM_UPS = 20;
const ROUNDS = 50;

export interface Result {
  readonly kernel: string;
  /** The best time as written, over the best time converted. */
  readonly kept: number;
}

/** The two forms take turns, and each keeps its best time, so that a busy moment favours neither. */
async function raceOne(players: readonly Player[], kernel: string, burst: number): Promise<Result> {
  const best = [Infinity, Infinity];
  const results = new Set<number>();
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, player] of players.entries()) {
      // The first trace finds the code warm, and the second finds it compiled again.
      const traces = round === WARM_UPS / 2 || round === WARM_UPS ? burst : 0;
      const run = await player.ask<{ milliseconds: number; result: number }>({ kernel, traces });
      if (round >= WARM_UPS) best[at] = Math.min(best[at], run.milliseconds);
      results.add(run.result);
    }
  }
  if (results.size > 1) throw new Error(`The two forms of ${kernel} disagree.`);
  return { kernel, kept: best[0] / best[1] };
}

/** The first player runs the kernels as written. The second is the entrant. */
export async function* race(setting: Setting, entrant: Entrant, burst: number): AsyncGenerator<Result> {
  const players: Player[] = [];
  try {
    for (const isConverted of [false, entrant.isConverted])
      players.push(await SETTINGS[setting]({ ...entrant, isConverted }));
    const kernels = await players[0].ask<string[]>({});
    for (const kernel of kernels) yield await raceOne(players, kernel, burst);
  } finally {
    await Promise.all(players.map((player) => player.close()));
  }
}
