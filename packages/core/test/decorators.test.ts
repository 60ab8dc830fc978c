import { transformSync } from "esbuild";
import ts from "typescript";
import { describe, expect, test } from "vitest";
import { backend, Backends, childContainer, Logger, overload, Overloads } from "../src/index.ts";

const withTsc = (experimentalDecorators: boolean) => (source: string) =>
  ts.transpileModule(source, { compilerOptions: { target: ts.ScriptTarget.ES2022, experimentalDecorators } })
    .outputText;
const withEsbuild = (experimentalDecorators: boolean) => (source: string) =>
  transformSync(source, {
    loader: "ts",
    target: "node20",
    tsconfigRaw: { compilerOptions: { experimentalDecorators } },
  }).code;

class Box {
  size = 3;
}

describe.each([
  { mode: "legacy, by tsc", compile: withTsc(true), mark: "__decorate(" },
  { mode: "standard, by tsc", compile: withTsc(false), mark: "__esDecorate(" },
  { mode: "legacy, by esbuild", compile: withEsbuild(true), mark: "__decorateClass(" },
  { mode: "standard, by esbuild", compile: withEsbuild(false), mark: "__decorateElement(" },
])("as decorators: $mode", ({ compile, mark }) => {
  function run(source: string) {
    const container = childContainer();
    const code = compile(source);
    expect(code).toContain(mark);
    const names = { backend, overload, Logger, Box, container };
    const Mine = new Function(...Object.keys(names), `${code}; return Mine`)(...Object.values(names));
    return { container, Mine };
  }

  test("@backend registers the class and injects its arguments", () => {
    const { container, Mine } = run(`
      @backend({ name: "mine", priority: 10, inject: [Logger], container })
      class Mine {
        started = false;
        capabilities = { dtypes: ["float32", "int32", "uint32", "bool"], synchronous: true };
        upload() {} read() {} compile() {} dispose() {}
        constructor(readonly logger: Logger) {}
        start(): void { this.started = true; }
      }`);
    const { current } = container.resolve(Backends);
    expect(current).toBeInstanceOf(Mine);
    expect(current).toMatchObject({ name: "mine", started: true });
    expect(Reflect.get(current, "logger")).toBe(container.resolve(Logger));
  });

  test("@overload registers a static method, bound to its class", () => {
    const { container, Mine } = run(`
      class Mine {
        static scale = 10;
        @overload("len", Box, { container })
        static len(box: Box): number { return box.size * this.scale; }
      }`);
    const found = container.resolve(Overloads).of("len").find(new Box());
    expect(found?.(new Box() as never)).toBe(30);
    expect(Mine.len(new Box())).toBe(30);
  });

  test.each(["len(): number { return 1; }", "static len = 1;", "static get len() { return () => 1; }"])(
    "@overload is refused on `%s`",
    (member) => {
      expect(() => run(`class Mine { @overload("len", Box, { container }) ${member} }`)).toThrow(
        /not a static method/,
      );
    },
  );

  test("@backend refuses a constructor whose arguments are not named", () => {
    expect(() =>
      run(`@backend({ name: "mine", container }) class Mine { constructor(a: Logger) {} }`),
    ).toThrow(/takes 1 arguments, but inject names 0/);
  });
});

describe("as plain calls", () => {
  class Mine {
    capabilities = { dtypes: ["float32", "int32", "uint32", "bool"], synchronous: true };
    upload() {}
    read() {}
    compile() {}
    dispose() {}
    start() {}
  }

  test("each registers, and gives back what it was given", () => {
    const container = childContainer();
    const len = () => 7;
    expect(backend({ name: "mine", container })(Mine as never)).toBe(Mine);
    expect(overload("len", Box, { container })(len)).toBe(len);
    expect(container.resolve(Backends).current).toBeInstanceOf(Mine);
    expect(container.resolve(Overloads).of("len").find(new Box())).toBe(len);
  });

  test("each refuses a second registration unless asked to replace", () => {
    const container = childContainer();
    const register = (replace: boolean) => [
      () => backend({ name: "mine", container, replace })(Mine as never),
      () => overload("len", Box, { container, replace })(() => 1),
    ];
    for (const first of register(false)) first();
    for (const second of register(false)) expect(second).toThrow(/already/);
    for (const third of register(true)) expect(third).not.toThrow();
  });

  test("bad options and implementations are refused", () => {
    const container = childContainer();
    const register = (options: object) => () =>
      backend({ name: "mine", container, ...options })(Mine as never);
    expect(register({ name: "" })).toThrow(/has no name/);
    expect(register({ priority: NaN })).toThrow(/priority/);
    expect(register({ priorty: 1 })).toThrow(/priorty/);
    expect(() => overload("len", Box, { container, replase: true } as never)).toThrow(/replase/);
    expect(() => overload("len", Box, { container })(3 as never)).toThrow(/not a function/);
  });
});
