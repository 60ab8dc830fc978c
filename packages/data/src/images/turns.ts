// Limits how many asynchronous jobs run at once, and lets a job have the place to itself.

export class Turns {
  readonly #places: number;
  readonly #waiting: { readonly places: number; begin(): void }[] = [];
  #taken = 0;

  constructor(places: number) {
    this.#places = places;
  }

  shared<Result>(job: () => Promise<Result>): Promise<Result> {
    return this.#run(1, job);
  }

  alone<Result>(job: () => Promise<Result>): Promise<Result> {
    return this.#run(this.#places, job);
  }

  async #run<Result>(places: number, job: () => Promise<Result>): Promise<Result> {
    await new Promise<void>((begin) => {
      this.#waiting.push({ places, begin });
      this.#admit();
    });
    try {
      return await job();
    } finally {
      this.#taken -= places;
      this.#admit();
    }
  }

  #admit(): void {
    for (let next; (next = this.#waiting.at(0)) && this.#taken + next.places <= this.#places;) {
      this.#waiting.shift();
      this.#taken += next.places;
      next.begin();
    }
  }
}
