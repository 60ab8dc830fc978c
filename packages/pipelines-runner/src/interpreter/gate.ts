// Lets a limited number through at once, the deepest in a recursion first. So an endless recursion that branches
// reaches its depth limit soon, where level by level it would never get there.

export class Gate {
  #free: number;
  readonly #waiting: Set<() => void>[] = [];

  constructor(width: number) {
    this.#free = width;
  }

  async through<Result>(depth: number, work: () => Promise<Result>): Promise<Result> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((admit) => (this.#waiting[depth] ??= new Set()).add(admit));
    try {
      return await work();
    } finally {
      this.#admitNext();
    }
  }

  #admitNext(): void {
    while (this.#waiting.length > 0 && !this.#waiting.at(-1)?.size) this.#waiting.pop();
    const queue = this.#waiting.at(-1);
    const [admit] = queue ?? [];
    if (queue?.delete(admit)) admit();
    else this.#free++;
  }
}
