import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import {
  type Backend,
  BackendError,
  Backends,
  childContainer,
  DTYPES,
  Logger,
  RegistryError,
} from "../src/index.ts";

beforeEach(() => void vi.stubEnv("WEFT_BACKEND", ""));
afterEach(() => vi.unstubAllEnvs());

const MEMBERS = {
  capabilities: { dtypes: DTYPES, synchronous: true },
  upload() {},
  read() {},
  compile() {},
  dispose() {},
};

function setUp() {
  const scope = childContainer();
  const logger = new Logger();
  const warnings = vi.spyOn(logger, "write").mockImplementation(() => undefined);
  scope.register(Logger, { useValue: logger });
  const backends = scope.resolve(Backends);
  const made: string[] = [];
  const add = (name: string, priority: number, start: Backend["start"] = () => undefined) => {
    const create = () => {
      made.push(name);
      return { ...MEMBERS, start } as unknown as Backend;
    };
    backends.register({ name, priority, create });
  };
  return { scope, backends, made, add, warnings };
}

const refuse = () => {
  throw new Error("no device");
};

describe("choosing", () => {
  test("makes only the best backend, once, at its first use", () => {
    const { backends, made, add, warnings } = setUp();
    add("slow", -1);
    add("fast", 5);
    expect(made).toEqual([]);
    expect(backends.current.name).toBe("fast");
    expect(backends.current).toBe(backends.current);
    expect(made).toEqual(["fast"]);
    expect(warnings).not.toHaveBeenCalled();
  });

  test("falls back past one that cannot start, and says why once", () => {
    const { backends, add, warnings } = setUp();
    add("slow", 0);
    add("fast", 5, refuse);
    expect([backends.current.name, backends.current.name]).toEqual(["slow", "slow"]);
    expect(warnings.mock.calls).toEqual([[expect.stringMatching(/fast .*no device\n.*the slow backend/)]]);
  });

  test("gives every reason when none starts", () => {
    const { backends, add } = setUp();
    expect(() => backends.current).toThrow(/No backend is ready[^]*@weft\/sdk/);
    add("a", 1, refuse);
    add("b", 0, refuse);
    expect(() => backends.current).toThrow(/The a backend cannot start: no device\nThe b backend/);
  });

  test("WEFT_BACKEND wins over priority, and never falls back", () => {
    const choose = (name: string) => {
      const { backends, add } = setUp();
      add("fast", 5);
      add("slow", 0);
      add("broken", 0, refuse);
      add("late", 0, () => Promise.resolve());
      vi.stubEnv("WEFT_BACKEND", name);
      return backends.current.name;
    };
    expect(choose("slow")).toBe("slow");
    expect(() => choose("broken")).toThrow(/no device/);
    expect(() => choose("typo")).toThrow(/no backend named "typo"[^]*fast, slow/);
    expect(() => choose("late")).toThrow('await useBackend("late")');
  });

  test("a failed `use` keeps the cause, and the current backend", async () => {
    const { backends, add } = setUp();
    add("good", 1);
    add("broken", 0, refuse);
    void backends.use("good");
    const error = await backends.use("broken").catch((thrown: unknown) => thrown);
    expect(error).toBeInstanceOf(BackendError);
    expect(error).toMatchObject({ cause: { message: "no device" } });
    expect(backends.current.name).toBe("good");
  });

  test("a backend that starts at once is current without an await", () => {
    const { backends, add } = setUp();
    add("fast", 5);
    add("slow", 0);
    void backends.use("slow");
    expect(backends.current.name).toBe("slow");
  });
});

describe("asynchronous start", () => {
  test("is skipped until it is ready, and starts once for all who wait", async () => {
    const { backends, add, made } = setUp();
    add("gpu", 9, () => Promise.resolve());
    add("cpu", 0);
    expect(backends.current.name).toBe("cpu");
    const [first, second] = await Promise.all([backends.use("gpu"), backends.use("gpu")]);
    expect(first).toBe(second);
    expect(backends.current).toBe(first);
    expect(made).toEqual(["gpu", "cpu"]);
  });

  test("the last `use` wins, whichever is ready first", async () => {
    const { backends, add } = setUp();
    add("gpu", 0, () => Promise.resolve());
    add("cpu", 0);
    await Promise.all([backends.use("gpu"), backends.use("cpu")]);
    expect(backends.current.name).toBe("cpu");
  });

  test("a backend may come from a module that loads later", async () => {
    const { backends } = setUp();
    const start = vi.fn();
    backends.register({
      name: "lazy",
      priority: 0,
      create: () => Promise.resolve({ ...MEMBERS, start } as never),
    });
    expect((await backends.use("lazy")).name).toBe("lazy");
    expect(start).toHaveBeenCalledOnce();
  });

  test("statuses give each one's reason, by priority", async () => {
    const { backends, add } = setUp();
    add("good", 0);
    add("rejects", 2, () => Promise.reject(new Error("no adapter")));
    add("throws", 1, refuse);
    expect(await backends.statuses()).toEqual([
      { name: "rejects", priority: 2, problem: "no adapter" },
      { name: "throws", priority: 1, problem: "no device" },
      { name: "good", priority: 0, capabilities: MEMBERS.capabilities },
    ]);
    await expect(backends.use("rejects")).rejects.toThrow("The rejects backend cannot start: no adapter");
  });
});

describe("registering", () => {
  test("refuses a taken name unless asked to replace, and then drops the old instance", () => {
    const { backends, add } = setUp();
    add("mine", 0);
    const old = backends.current;
    expect(() => add("mine", 0)).toThrow(RegistryError);
    const next = { ...MEMBERS, start: () => undefined } as unknown as Backend;
    backends.register({ name: "mine", priority: 0, create: () => next }, { replace: true });
    expect(backends.current).not.toBe(old);
    expect(backends.current).toBe(next);
  });

  test("a child starts its own instances and has its own current one", async () => {
    const { scope, backends, add } = setUp();
    add("fast", 5);
    add("slow", 0);
    const child = childContainer(scope).resolve(Backends);
    expect(child.current).not.toBe(backends.current);
    await child.use("slow");
    expect([backends.current.name, child.current.name]).toEqual(["fast", "slow"]);
  });
});

test.each<[object, object, RegExp]>([
  [
    { contract: 2 },
    {},
    /built for version 2 of the backend contract, and this Weft has version 1.\nUpdate the @weft/,
  ],
  [{ contract: 0 }, {}, /built for version 0 .*\nThe first version is 1/],
  [{}, { compile: undefined, read: 3 }, /It has no read, compile/],
  [{}, { capabilities: undefined }, /capabilities are missing/],
  [{}, { capabilities: { dtypes: [...DTYPES, "float16"], synchronous: true } }, /include float16/],
  [{}, { capabilities: { dtypes: ["float32", "int32"], synchronous: true } }, /lack uint32, bool/],
  [{}, { capabilities: { dtypes: DTYPES, synchronous: true, lacks: ["erf", "while"] } }, /include "while"/],
  [{}, { capabilities: { dtypes: DTYPES, synchronous: true, lacks: ["erf on f64"] } }, /"erf on f64"/],
  [{}, { capabilities: { dtypes: DTYPES, synchronous: true, accuracy: { tan: {} } } }, /names "tan"/],
])("a plugin that does not fit says why, and others still work: %j %j", async (entry, members, reason) => {
  const { backends, add } = setUp();
  add("good", 0);
  const create = () => ({ ...MEMBERS, start() {}, ...members }) as unknown as Backend;
  backends.register({ name: "unfit", priority: 1, create, ...entry });
  await expect(backends.use("unfit")).rejects.toThrow(reason);
  expect(backends.current.name).toBe("good");
});
