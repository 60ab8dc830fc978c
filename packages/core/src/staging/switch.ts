class Off {
  declare readonly weftStaging: undefined;
}

const OFF = new Off();
const ON = { weftStaging: true };

/**
 * Every converted function starts by testing `staging.mode.weftStaging`, and `factsOf` knows one by that name.
 * The two modes differ in shape, not in a value. So in a function that has never been staged, an optimising
 * compiler turns the test into one check of a shape, and leaves no branch to get in the way of its loops.
 */
class Switch {
  mode: { readonly weftStaging: boolean | undefined } = OFF;

  get weftStaging(): boolean {
    return this.mode === ON;
  }

  set weftStaging(on: boolean) {
    this.mode = on ? ON : OFF;
  }
}

export const staging = new Switch();

/** Runs `body` with converted functions using their staged bodies, or with `on` false, their ordinary ones. */
export function withStaging<Result>(on: boolean, body: () => Result): Result {
  const before = staging.weftStaging;
  staging.weftStaging = on;
  try {
    return body();
  } finally {
    staging.weftStaging = before;
  }
}
