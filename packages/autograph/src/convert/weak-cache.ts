/** Values by text, each kept only for as long as something else holds it. */
export class WeakCache<Value extends object> {
  readonly #entries = new Map<string, WeakRef<Value>>();
  readonly #sweeper = new FinalizationRegistry<string>((key) => {
    if (!this.#entries.get(key)?.deref()) this.#entries.delete(key);
  });

  get(key: string, make: () => Value): Value {
    let value = this.#entries.get(key)?.deref();
    if (!value) {
      this.#entries.set(key, new WeakRef((value = make())));
      this.#sweeper.register(value, key);
    }
    return value;
  }
}
