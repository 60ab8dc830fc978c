// `npm run control-flow`: runs each example op by op and under `jit`, and compares their times and results.
import { allClose, jit, type Operand, setSeed } from "@weft/sdk";
import { Argument, Command } from "commander";
import { EXAMPLES } from "./examples.ts";

const { args } = new Command("npm run control-flow --")
  .description("Times programs whose control flow depends on tensors, eager and staged.")
  .addArgument(new Argument("[examples...]", "all if none").choices(Object.keys(EXAMPLES)))
  .parse();

/** The first call compiles, and the best of the next ones counts. */
function measure(program: () => Operand): { result: Operand; firstMs: number; ms: number } {
  const runs = Array.from({ length: 4 }, () => {
    setSeed(1);
    const started = performance.now();
    return { result: program(), ms: performance.now() - started };
  });
  return { result: runs[0].result, firstMs: runs[0].ms, ms: Math.min(...runs.slice(1).map(({ ms }) => ms)) };
}

const row = (name: string, ...cells: string[]): void =>
  console.log(name.padEnd(14) + cells.map((cell) => cell.padStart(14)).join(""));

row("", "eager ms", "staged ms", "speed-up", "first call ms");
for (const name of args.length > 0 ? args : Object.keys(EXAMPLES)) {
  setSeed(0);
  const program = EXAMPLES[name]();
  const [eager, staged] = [measure(program), measure(jit(program))];
  row(
    name,
    eager.ms.toFixed(2),
    staged.ms.toFixed(3),
    `${(eager.ms / staged.ms).toFixed(0)}×`,
    staged.firstMs.toFixed(0),
  );
  if (!allClose(eager.result, staged.result, { rtol: 1e-2, atol: 1e-4 })) {
    console.error(`${name} gave ${eager.result} eagerly, but ${staged.result} staged.`);
    process.exitCode = 1;
  }
}
