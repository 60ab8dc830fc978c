// One body of code serves synchronous and asynchronous datasets. A task is a generator that yields each promise
// that it must wait for, so a task that yields nothing finishes within the call that runs it.

export type Task<Result> = Generator<PromiseLike<unknown>, Result, unknown>;

export type Awaitable<Value> = Value | Promise<Value>;

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof value === "object" && value !== null && "then" in value && typeof value.then === "function";
}

/** A task's `await`. */
export function* wait<Value>(value: Value | PromiseLike<Value>): Task<Value> {
  return (isThenable(value) ? yield value : value) as Value;
}

/** A task's result, or a promise of it if the task has to wait. */
export function run<Result>(task: Task<Result>): Awaitable<Result> {
  const first = task.next();
  return first.done ? first.value : finish(task, first.value);
}

async function finish<Result>(task: Task<Result>, first: PromiseLike<unknown>): Promise<Result> {
  for (let pending = first; ;) {
    const step = await pending.then(
      (value) => task.next(value),
      (error: unknown) => task.throw(error),
    );
    if (step.done) return step.value;
    pending = step.value;
  }
}

/** For a promise whose failure is reported elsewhere, or is of no more interest. */
export function ignore(): undefined {
  return undefined;
}
