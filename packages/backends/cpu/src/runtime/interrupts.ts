// Ctrl-C in a compiled loop. Node runs a program's SIGINT listeners from the event loop, which a run never
// returns to. So once a run has lasted a while, a thread of its own listens too, and counts the signals in
// shared memory. With no listener, the signal kills the process anyway.
import { builtinModule } from "@weft/core/internal";
import { ECHO_MS, GRACE_MS } from "@weft/kernel/internal/host";
import { startThread, type Thread } from "./threads.ts";

const WATCH_AFTER_MS = 50;
const POLL_EVERY_MS = 10;
export const LONGEST_INTERVAL = 2 ** 24;
const [SIGNALS, IS_WATCHING] = [0, 1];

/** A worker has no `process.on` for signals, only what that is made of. If Node drops it, nothing is counted. */
const WATCHER = `
let handle;
function receive(state) {
  if (!handle) {
    try {
      handle = new (process.binding("signal_wrap").Signal)();
      handle.onsignal = () => Atomics.add(state, ${SIGNALS}, 1);
      handle.start(process.getBuiltinModule("node:os").constants.signals.SIGINT);
    } catch {
      handle ??= { close() {} };
    }
    return;
  }
  handle.close();
  handle = undefined;
  Atomics.store(state, ${IS_WATCHING}, 0);
  Atomics.notify(state, ${IS_WATCHING});
}
`;

/** One for the process. Each message switches it on or off. */
let watcher: { readonly thread: Thread | undefined; readonly state: Int32Array } | undefined;
let watching: Watch | undefined;

/** Whether this thread can have SIGINT listeners. */
export function hearsSignals(): boolean {
  return builtinModule?.("node:worker_threads").isMainThread === true;
}

/** Looks out for Ctrl-C during one run. */
export class Watch {
  readonly #began = performance.now();
  /** For each loop: how many iterations it will have begun at its next poll. */
  readonly #iterations: (number | undefined)[] = [];
  #signalled: number | undefined;
  /** How many signals the first press has brought. */
  #ofFirstPress = 0;

  /** How many iterations a loop may do until its next poll, or 0 if it must stop. */
  poll(loop: number): number {
    const elapsed = performance.now() - this.#began;
    if (elapsed > WATCH_AFTER_MS && this.#isOverdue(elapsed)) return 0;
    const done = this.#iterations[loop] ?? 1;
    const interval = Math.min(Math.ceil(done * Math.min(3, POLL_EVERY_MS / elapsed)), LONGEST_INTERVAL);
    this.#iterations[loop] = done + interval;
    return interval;
  }

  /** After a run that was stopped, the listeners run at once: its error may end the program before their turn. */
  end(wasStopped: boolean): void {
    if (watching !== this || !watcher) return;
    const { thread, state } = watcher;
    if (wasStopped) {
      // This discards the signals that wait for the event loop, which would reach the listeners a second time.
      const listeners = process.rawListeners("SIGINT") as NodeJS.SignalsListener[];
      process.removeAllListeners("SIGINT");
      for (const listener of listeners) process.on("SIGINT", listener);
    }
    thread?.postMessage(state);
    if (thread) Atomics.wait(state, IS_WATCHING, 1, GRACE_MS);
    watching = undefined;
    const signals = Atomics.exchange(state, SIGNALS, 0);
    for (let i = 0; wasStopped && i < signals; i++) {
      if (!process.emit("SIGINT", "SIGINT")) process.kill(process.pid, "SIGINT");
    }
  }

  #isOverdue(elapsed: number): boolean {
    if (!watching && process.listenerCount("SIGINT") > 0) begin(this);
    const signals = watching && watcher ? Atomics.load(watcher.state, SIGNALS) : 0;
    if (signals === 0) return false;
    const since = elapsed - (this.#signalled ??= elapsed);
    if (since < ECHO_MS) this.#ofFirstPress = signals;
    return signals > this.#ofFirstPress || since > GRACE_MS;
  }
}

function begin(watch: Watch): void {
  watcher ??= { thread: startThread(WATCHER), state: new Int32Array(new SharedArrayBuffer(8)) };
  watching = watch;
  Atomics.store(watcher.state, IS_WATCHING, 1);
  watcher.thread?.postMessage(watcher.state);
}
