// The program that interrupts.test.ts runs. Its loop's first log presses Ctrl-C, so the signal comes in mid-run.
import { jit, sum, tensor, variable, zeros } from "@weft/sdk";

const log = console.log;
const isEchoed = process.argv.includes("echo");
console.log = () => {
  process.kill(process.pid, "SIGINT");
  if (isEchoed) process.kill(process.pid, "SIGINT");
};
if (process.argv.includes("listen")) process.on("SIGINT", () => log("heard"));
if (process.argv.includes("exit")) process.on("SIGINT", () => process.exit(7));

const [weights, steps] = [variable(zeros([64])), variable(tensor(0))];
const train = jit((count) => {
  for (let step = 0; step !== count; step++) {
    weights.assign(weights + 1);
    steps.assign(steps + 1);
    if (step === 2) console.log("now");
  }
});
const report = () => log(sum(weights).item(), steps.item());

try {
  train(tensor(process.argv.includes("short") ? 3 : isEchoed ? 5 : -1));
} catch (error) {
  log(String(error));
}
report();
train(tensor(1));
report();
// Signal handlers do not keep the event loop alive.
setTimeout(() => undefined, 200);
