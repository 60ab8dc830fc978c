/** What each overload takes and returns, by name. A package adds its own by declaration merging. */
export interface OverloadSignatures {
  len: (value: never) => unknown;
}
