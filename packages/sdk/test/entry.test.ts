import * as core from "@weft/core";
import * as data from "@weft/data";
import * as nn from "@weft/nn";
import * as registry from "@weft/registry";
import * as sdk from "@weft/sdk";
import * as tensor from "@weft/tensor";
import { expect, test } from "vitest";

// `export *` drops in silence a name that two packages have.
test.each(Object.entries({ data, nn, registry, tensor }))("the sdk has every name of %s", (_, names) => {
  const lost = Object.entries(names).filter(([name, value]) => Reflect.get(sdk, name) !== value);
  expect(lost).toEqual([]);
});

test("the sdk has every class of error", () => {
  const errors = Object.keys(core).filter((name) => /^[A-Z].*Error$/.test(name));
  expect(errors).toContain("WeftError");
  expect(Object.keys(sdk)).toEqual(expect.arrayContaining(errors));
});
