// Times the same kernels under plain `node`, and converted under Weft's loader.
"use no graph";
import { transform } from "@weft/autograph/transform";
import { type ChildProcess, fork } from "node:child_process";
import { readFileSync } from "node:fs";

const WARM_UPS = 20;
const ROUNDS = 50;

export type Request = { readonly code: string } | { readonly kernel: string; readonly traces: boolean };

export interface Result {
  readonly kernel: string;
  readonly written: number;
  readonly converted: number;
}

function reply<Reply>(player: ChildProcess): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const fail = (): void => reject(new Error("The process that runs the kernels has ended."));
    player.once("exit", fail).once("message", (message) => {
      player.off("exit", fail);
      resolve(message as Reply);
    });
  });
}

function ask<Reply>(player: ChildProcess, request: Request): Promise<Reply> {
  player.send(request);
  return reply(player);
}

/** The two forms take turns, and each keeps its best time, so that a busy moment favours neither. */
async function raceOne(players: readonly ChildProcess[], kernel: string): Promise<Result> {
  const best = [Infinity, Infinity];
  const results = new Set<number>();
  for (let round = 0; round < ROUNDS; round++) {
    for (const [at, player] of players.entries()) {
      // The first trace finds the code warm, and the second finds it compiled again.
      const traces = round === WARM_UPS / 2 || round === WARM_UPS;
      const run = await ask<{ milliseconds: number; result: number }>(player, { kernel, traces });
      if (round >= WARM_UPS) best[at] = Math.min(best[at], run.milliseconds);
      results.add(run.result);
    }
  }
  if (results.size > 1) throw new Error(`The two forms of ${kernel} disagree.`);
  return { kernel, written: best[0], converted: best[1] };
}

export async function* race(
  files: readonly URL[],
  isWanted: (kernel: string) => boolean,
): AsyncGenerator<Result> {
  const program = new URL("player.js", import.meta.url);
  const runtime = import.meta.resolve("@weft/autograph/runtime");
  const players = [
    fork(program, ["written"], { execArgv: [] }),
    fork(program, ["converted"], { execArgv: ["--import", import.meta.resolve("@weft/autograph/register")] }),
  ];
  try {
    await Promise.all(players.map((player) => reply(player)));
    for (const file of files) {
      const source = readFileSync(file, "utf8");
      await ask(players[0], { code: transform(`"use no graph";${source}`).code });
      const kernels = await ask<string[]>(players[1], {
        code: transform(source, { guards: true, runtime }).code,
      });
      for (const kernel of kernels.filter(isWanted)) yield await raceOne(players, kernel);
    }
  } finally {
    for (const player of players) player.kill();
  }
}
