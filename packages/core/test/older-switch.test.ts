// Copies of Weft in one program share the switch of the one that loaded first, which may be older.
"use no graph";
import { afterEach, expect, test, vi } from "vitest";

afterEach(() => vi.unstubAllGlobals());

test("a switch that knows only code of version 1 serves newer prologues too", async () => {
  const realm = globalThis as Record<string, unknown>;
  const [off, on] = [{}, { weftStaging: true }];
  const older = {
    mode: off,
    get weftStaging() {
      return this.mode === on;
    },
    set weftStaging(isOn) {
      this.mode = isOn ? on : off;
      realm.weftSwitchOn = isOn ? on : undefined;
    },
    settle() {},
  };
  vi.stubGlobal("weftSwitch", older);
  vi.stubGlobal("weftSwitchOn", undefined);
  vi.stubGlobal("weftSwitchNow", undefined);
  vi.resetModules();
  const { staging, withStaging } = await import("../src/staging/switch.ts");
  const operations = {};
  staging.provide(operations);
  const seen = () => [realm.weftSwitchNow, realm.weftSwitchOn, older.mode];
  expect(withStaging(true, seen)).toEqual(Array(3).fill({ weftStaging: true, operations }));
  expect(seen()).toEqual([undefined, undefined, off]);
});

test("loops of version 1 are staged by an older runtime, which provides nothing to a newer switch", async () => {
  for (const name of ["weftSwitch", "weftSwitchOn", "weftSwitchNow"]) vi.stubGlobal(name, undefined);
  vi.resetModules();
  const { withStaging } = await import("../src/staging/switch.ts");
  const prologue = new Function('return typeof weftSwitchOn === "object" && weftSwitchOn.weftStaging');
  expect([withStaging(true, () => prologue()), prologue()]).toEqual([true, false]);
});
