// Records by name, as a spec and the values of a run have them.

/** A record's entry, and never one that it inherits, such as `constructor`. */
export function own<Value>(
  record: Readonly<Record<string, Value>> | undefined,
  key: string,
): Value | undefined {
  return record && Object.hasOwn(record, key) ? record[key] : undefined;
}

export function mapValues<From, To>(
  record: Readonly<Record<string, From>>,
  change: (value: From, key: string) => To,
): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));
}

/** The same data with nothing `undefined` in it, as a file would hold it. */
export function asJson<Data>(data: Data): Data {
  return JSON.parse(JSON.stringify(data)) as Data;
}

/** For a field that is left out when it has nothing to say. */
export function unlessEmpty<Some extends object>(some: Some): Some | undefined {
  return Object.values(some).some((value) => value !== undefined) ? some : undefined;
}
