// The order that an asynchronous backend owes its caller: work happens in the order that it was asked for, and an
// error arrives at the next read.
"use no graph";

export class Queue {
  #last: Promise<unknown> = Promise.resolve();
  #unreported: { readonly error: unknown } | undefined;

  /** Runs a job after all earlier ones. Nobody has to wait for its result. */
  add<Result>(job: () => Promise<Result>): Promise<Result> {
    const result = this.#last.then(job);
    this.#last = result.catch((error: unknown) => (this.#unreported ??= { error }));
    return result;
  }

  /** Waits for every job so far, and throws the first error that no read has thrown yet. */
  drain(): Promise<void> {
    const drained = this.#last.then(() => {
      const failure = this.#unreported;
      this.#unreported = undefined;
      if (failure) throw failure.error;
    });
    this.#last = drained.catch(() => undefined);
    return drained;
  }
}
