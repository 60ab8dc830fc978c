// What the commands that run tasks take from their own process.

/** For a pipeline that has no Weft installed beside it. */
export const LOADER = import.meta.resolve("@weft/autograph/register");

/** npm passes a terminal's Ctrl-C on to a process that has had it already. */
const ECHO_MS = 200;

/** Aborts at the first Ctrl-C or SIGTERM. A second one ends the process, and its tasks with it. */
export function interruption(onFirst: () => void): AbortSignal {
  const controller = new AbortController();
  let firstAt = 0;
  const interrupt = (): void => {
    if (controller.signal.aborted) {
      if (performance.now() - firstAt > ECHO_MS) process.exit(130);
      return;
    }
    firstAt = performance.now();
    onFirst();
    controller.abort();
  };
  process.on("SIGINT", interrupt).on("SIGTERM", interrupt);
  return controller.signal;
}
