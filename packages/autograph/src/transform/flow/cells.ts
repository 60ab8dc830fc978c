// Sets that only grow, and tell their listeners of each new member. The analysis is a network of them.

/** Past this many deliveries a file is not worth the wait, and keeps all its guards. */
const MAX_STEPS = 2_000_000;

export class Network {
  #pending: (() => void)[] = [];
  readonly #last: (() => void)[] = [];

  schedule(step: () => void): void {
    this.#pending.push(step);
  }

  /** For a question about what did not arrive, which can be asked only when nothing else is under way. */
  whenQuiet(step: () => void): void {
    this.#last.push(step);
  }

  /** Runs until no cell grows, and says whether it got there. */
  settle(): boolean {
    for (let steps = 0; steps < MAX_STEPS;) {
      const batch = this.#pending.length > 0 ? this.#pending : this.#last.splice(0);
      if (batch.length === 0) return true;
      this.#pending = [];
      for (const step of batch) step();
      steps += batch.length;
    }
    return false;
  }
}

export class GrowingSet<Member> {
  readonly members = new Set<Member>();
  readonly #listeners: ((member: Member) => void)[] = [];
  readonly #targets = new Set<GrowingSet<Member>>();
  readonly #network: Network;

  constructor(network: Network) {
    this.#network = network;
  }

  add(member: Member): void {
    if (this.members.has(member)) return;
    this.members.add(member);
    for (const listener of this.#listeners) this.#network.schedule(() => listener(member));
  }

  /** Calls `listener` once for each member, present or future. */
  each(listener: (member: Member) => void): void {
    this.#listeners.push(listener);
    for (const member of this.members) this.#network.schedule(() => listener(member));
  }

  flowTo(target: GrowingSet<Member>): void {
    if (target === this || this.#targets.has(target)) return;
    this.#targets.add(target);
    this.each((member) => target.add(member));
  }
}
