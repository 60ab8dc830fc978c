// Ctrl-C in a compiled loop. Node runs a program's SIGINT listeners from the event loop, which a run never
// returns to, so C takes the signal for as long as the run lasts. With no listener, it kills the process anyway.
import { isMainThread } from "node:worker_threads";
import { ECHO_MS, GRACE_MS } from "@weft/kernel/internal/host";
import type { LibraryHandle } from "koffi";

export const INTERRUPTS = `static volatile int signals;
static volatile f64 first_signal, last_signal;
static struct sigaction nodes_handler;

static void note_signal(int number) {
  last_signal = now();
  if (signals == 0) first_signal = last_signal;
  signals++;
}

static int is_overdue(void) {
  return signals > 0 && (last_signal - first_signal > ${ECHO_MS} || now() - first_signal > ${GRACE_MS});
}

EXPORT void weft_hold_signals(void) {
  struct sigaction ours = {.sa_handler = note_signal, .sa_flags = SA_RESTART};
  sigaction(SIGINT, &ours, &nodes_handler);
}

/* Gives the number of signals that came. */
EXPORT int weft_release_signals(void) {
  struct sigaction found;
  sigaction(SIGINT, &nodes_handler, &found);
  /* An effect has changed the listeners meanwhile. */
  if (found.sa_handler != note_signal) sigaction(SIGINT, &found, 0);
  return __atomic_exchange_n(&signals, 0, __ATOMIC_SEQ_CST);
}`;

/** One for the process, as the C side is. */
let isHolding = false;

export class Interrupts {
  readonly #hold: () => void;
  readonly #release: () => number;

  constructor(library: LibraryHandle) {
    this.#hold = library.func("void weft_hold_signals()");
    this.#release = library.func("int weft_release_signals()");
  }

  /** Whether it took the signal over. If so, `release` must follow. */
  hold(): boolean {
    if (isHolding || !isMainThread || process.listenerCount("SIGINT") === 0) return false;
    this.#hold();
    return (isHolding = true);
  }

  /** After a run that was stopped, the listeners run at once: its error may end the program before their turn. */
  release(wasStopped: boolean): void {
    isHolding = false;
    for (let count = this.#release(); count > 0; count--) {
      if (!wasStopped || !process.emit("SIGINT", "SIGINT")) process.kill(process.pid, "SIGINT");
    }
  }
}
