// The program that interrupts.test.ts runs. Its loop logs now and then, which is where Ctrl-C is pressed.
import { jit, sum, tensor, variable, zeros } from "@weft/sdk";

const log = console.log;
const [listener, length] = process.argv.slice(2);
let [presses, lastPress] = [0, performance.now()];
console.log = () => {
  // The thread that watches takes a while to start, so an endless loop gets the signal until it stops.
  if (length === "short" ? presses > 0 : performance.now() < lastPress + 400) return;
  [presses, lastPress] = [presses + 1, performance.now()];
  process.kill(process.pid, "SIGINT");
};
if (length === "echo") {
  let logs = 0;
  // The first two logs give the thread that watches time to start, and the third gives it time to count.
  console.log = () => {
    for (let i = 0; logs === 2 && i < 2; i++) process.kill(process.pid, "SIGINT");
    if (logs++ < 3) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
  };
}
let heard = 0;
if (listener === "count") process.on("SIGINT", () => heard++);
if (listener === "exit") process.on("SIGINT", () => process.exit(7));

const weights = variable(zeros([64]));
const train = jit((count) => {
  for (let step = 0; step !== count; step++) {
    weights.assign(weights + 1);
    if (step % 10_000 === 2) console.log("now");
  }
});

let error: string | undefined;
try {
  train(tensor(length === "short" ? 3 : length === "echo" ? 30_000 : -1));
} catch (thrown) {
  error = String(thrown);
}
const [heardAtOnce, total] = [heard, sum(weights).item()];
train(tensor(1));
setTimeout(() => {
  log(
    JSON.stringify({
      error,
      heardAtOnce,
      heardLater: heard - heardAtOnce,
      sums: [total, sum(weights).item()],
    }),
  );
  // With no listener left, the signal must end the process again.
  process.removeAllListeners("SIGINT");
  process.kill(process.pid, "SIGINT");
  setTimeout(() => undefined, 5000);
}, 200);
