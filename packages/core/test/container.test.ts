import { describe, expect, test } from "vitest";
import {
  Backends,
  childContainer,
  container,
  Logger,
  NamedRegistry,
  Overloads,
  RegistryError,
  TypeDispatch,
} from "../src/index.ts";

class Animal {
  legs = 4;
}
class Dog extends Animal {}
class Puppy extends Dog {}

describe("the container", () => {
  test.each([Logger, NamedRegistry, Overloads, Backends])("holds one %o", (token) => {
    expect(container.resolve(token)).toBeInstanceOf(token);
    expect(container.resolve(token)).toBe(container.resolve(token));
  });

  test("a child sees what its parent registers, also later, and keeps its own to itself", () => {
    const parent = childContainer();
    const [child, sibling] = [childContainer(parent), childContainer(parent)];
    const table = child.resolve(Overloads).of("len");
    const [ofParent, ofChild] = [() => 1, () => 2];
    parent.resolve(NamedRegistry).register("shared", 1);
    parent.resolve(Overloads).of("len").register(Animal, ofParent);
    child.resolve(NamedRegistry).register("own", 2);
    table.register(Dog, ofChild);

    expect(child.resolve(NamedRegistry).names()).toEqual(["own", "shared"]);
    expect(sibling.resolve(NamedRegistry).names()).toEqual(["shared"]);
    expect(container.resolve(NamedRegistry).find("shared")).toBeUndefined();
    expect([table.find(new Animal()), table.find(new Dog())]).toEqual([ofParent, ofChild]);
    expect(sibling.resolve(Overloads).of("len").find(new Dog())).toBe(ofParent);
    expect(container.resolve(Overloads).of("len").find(new Dog())).toBeUndefined();
  });

  test("a child may have a logger of its own", () => {
    const child = childContainer();
    expect(child.resolve(Logger)).toBe(container.resolve(Logger));
    child.register(Logger, { useValue: new Logger() });
    expect(child.resolve(Logger)).not.toBe(container.resolve(Logger));
  });

  test("each overload has one table of its own", () => {
    const overloads = new Overloads();
    expect(overloads.of("len")).toBe(overloads.of("len"));
    expect(overloads.of("len")).not.toBe(overloads.of("zip"));
  });
});

describe("type dispatch", () => {
  test("finds the nearest registered ancestor, whatever the order of registration", () => {
    const dispatch = new TypeDispatch<string>("speak");
    dispatch.register(Animal, "animal");
    expect(dispatch.find(new Puppy())).toBe("animal");
    dispatch.register(Dog, "dog");
    expect([new Animal(), new Dog(), new Puppy()].map((pet) => dispatch.find(pet))).toEqual([
      "animal",
      "dog",
      "dog",
    ]);
  });

  test("covers what it finds, whatever a class says of its instances", () => {
    const Liar = Object.defineProperty(class extends Dog {}, Symbol.hasInstance, { value: () => true });
    const parent = new TypeDispatch<string>("speak");
    parent.register(Liar, "liar");
    const child = new TypeDispatch("speak", parent);
    expect([new Liar(), new Dog(), {}].map((value) => child.covers(value))).toEqual([true, false, false]);
  });

  test("a parent's nearer class beats a child's farther one", () => {
    const parent = new TypeDispatch<string>("speak");
    const child = new TypeDispatch("speak", parent);
    parent.register(Dog, "dog");
    child.register(Animal, "animal");
    expect(child.find(new Puppy())).toBe("dog");
  });

  test.each([null, undefined, 3, "dog", {}, Object.create(null), Dog])("finds nothing for %o", (value) => {
    const dispatch = new TypeDispatch<string>("speak");
    dispatch.register(Dog, "dog");
    expect(dispatch.find(value)).toBeUndefined();
  });

  test("tells apart two classes of one name", () => {
    const [first, second] = [0, 1].map(() => class Same extends Animal {});
    const dispatch = new TypeDispatch<string>("speak");
    dispatch.register(first, "first");
    expect(dispatch.find(new second())).toBeUndefined();
  });

  test("refuses a second registration, also in a child, unless asked to replace", () => {
    const parent = new TypeDispatch<string>("speak");
    const child = new TypeDispatch("speak", parent);
    parent.register(Dog, "first");
    expect(() => parent.register(Dog, "second")).toThrow(/"speak" has an overload for Dog[^]*replace: true/);
    expect(() => child.register(Dog, "second")).toThrow(RegistryError);
    child.register(Dog, "child's", { replace: true });
    expect([parent.find(new Dog()), child.find(new Dog())]).toEqual(["first", "child's"]);
    parent.register(Dog, "second", { replace: true });
    expect(parent.find(new Dog())).toBe("second");
  });

  test.each([new Dog(), "Dog", () => 1, undefined])("refuses %o for a class", (type) => {
    expect(() => new TypeDispatch("speak").register(type as never, 1)).toThrow(/Pass the class itself/);
  });

  test("refuses to register nothing", () => {
    expect(() => new TypeDispatch("speak").register(Dog, undefined)).toThrow(RegistryError);
  });
});

describe("the named registry", () => {
  test("lists by prefix, refuses a taken name, replaces and unregisters", () => {
    const registry = new NamedRegistry<number>();
    for (const name of ["ops.resize", "layers.linear", "ops.decode"]) registry.register(name, 1);
    expect(registry.names("ops.")).toEqual(["ops.decode", "ops.resize"]);
    expect(() => registry.register("ops.resize", 2)).toThrow(RegistryError);
    registry.register("ops.resize", 3, { replace: true });
    expect(registry.find("ops.resize")).toBe(3);
    registry.unregister("ops.resize");
    expect(registry.find("ops.resize")).toBeUndefined();
    expect(registry.find("constructor")).toBeUndefined();
  });
});
