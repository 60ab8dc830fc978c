// State in staged code: properties, elements, lists, one-sided values, and what lies outside the function.
/* eslint-disable no-useless-assignment -- The fixtures are about these. */
import { describe, test } from "vitest";
import { on } from "./backends.ts";
import { agree, agreeWithState, each } from "./compare.ts";
import type { Input, Program } from "./observe.ts";

on("reference");

const COUNTS = each(0, 1, 2, 5);
const VECTORS = each([1, 2, 3], [-1, 0, 4], [0, 0, 0], [5, -7, 2]);

function deposit(account: { balance: number }, amount: number) {
  if (amount > 0) account.balance += amount;
}

const LOCAL: [Input[][], Program][] = [
  [
    VECTORS,
    function aHelperChangesAProperty(xs: number[]) {
      const account = { balance: 0 };
      const alias = account;
      for (const x of xs) deposit(account, x);
      return alias.balance;
    },
  ],
  [
    VECTORS,
    function elementsByAPlainAndATensorIndex(xs: number[]) {
      const bins = [0, 0, 0];
      for (const x of xs) {
        bins[Math.abs(x) % 3] += 1;
        if (x > 2) bins[0] -= 10;
      }
      return bins;
    },
  ],
  [
    VECTORS,
    function aTensorIndexedByATensor(xs: number[]) {
      let best = 0;
      for (let i = 1; i < xs.length; i++) if (xs[i] > xs[best]) best = i;
      return [best, xs[best], [10, 20, 30][best]];
    },
  ],
  [
    COUNTS,
    function aListIsReturned(n: number) {
      const squares = [-1];
      for (let i = 0; i < n; i++) squares.push(i * i, i);
      return squares;
    },
  ],
  [
    COUNTS,
    function aListReadsItsOwnEnd(n: number) {
      const fibonacci = [0, 1];
      while (fibonacci.length < n + 2)
        fibonacci.push((fibonacci.at(-1) ?? 0) + fibonacci[fibonacci.length - 2]);
      return [fibonacci, fibonacci.length];
    },
  ],
  [
    VECTORS,
    function aStack(xs: number[]) {
      const rising: number[] = [];
      for (const x of xs) {
        while (rising.length > 0 && rising[rising.length - 1] > x) console.log("pop", rising.pop());
        rising.push(x);
      }
      return rising;
    },
  ],
  [
    COUNTS,
    function aQueue(n: number) {
      const queue = [1];
      let visited = 0;
      while (queue.length > 0) {
        const node = queue.shift() as number;
        visited += node;
        if (node < n) queue.push(2 * node, 2 * node + 1);
      }
      return [visited, queue.pop()];
    },
  ],
  [
    COUNTS,
    function aListIsWrittenAndIterated(n: number) {
      const items = [3];
      for (let i = 0; i < n; i++) items.unshift(i);
      items[items.length - 1] = 100;
      let total = 0;
      for (const item of items) total = total * 2 + item;
      return [total, items.map((item) => item + 1), items.reduce((a, b) => a + b)];
    },
  ],
  [
    VECTORS,
    function aListOfRecords(xs: number[]) {
      const found = [];
      for (const x of xs) if (x > 0) found.push({ x, pair: [x * 2, x > 2], tag: "positive" });
      return found;
    },
  ],
  [
    COUNTS,
    function aValueOnOnePathOnly(n: number) {
      let half;
      if (n > 1) half = n / 2;
      return [half, half === undefined ? 0 : half + 1];
    },
  ],
  [
    VECTORS,
    function nullUntilTheFirstMatch(xs: number[]) {
      let least: number | null = null;
      for (const x of xs) if (x > 0 && (least === null || x < least)) least = x;
      return least;
    },
  ],
  [
    COUNTS,
    function aPropertyOnOnePathOnly(n: number) {
      const report: { n: number; large?: number } = { n };
      if (n > 1) report.large = n * 10;
      return report;
    },
  ],
  [
    COUNTS,
    function stringsThatDifferButAreNotUsed(n: number) {
      let label = "none";
      if (n > 1) {
        label = "many";
        console.log(label);
      }
      return n;
    },
  ],
  [
    COUNTS,
    function stateIsReplacedByFreshObjects(n: number) {
      let state = { position: 0, velocity: [1, 2] };
      while (state.position < n) {
        state = { position: state.position + state.velocity[0], velocity: [state.velocity[1], 0.5] };
      }
      return state;
    },
  ],
];

const OUTSIDE: [Input[][], () => [Program, () => unknown]][] = [
  [
    COUNTS,
    function aCapturedCounter() {
      let calls = 0;
      return [(n: number) => n + ++calls, () => calls];
    },
  ],
  [
    VECTORS,
    function aPropertyWrittenUnderAConditionInALoop() {
      const account = { balance: 0 };
      const fn = (xs: number[]) => {
        for (const x of xs) deposit(account, x);
      };
      return [fn, () => account];
    },
  ],
  [
    COUNTS,
    function appendsAreRepeated() {
      const history: unknown[] = [];
      return [(n: number) => void history.push({ n, twice: n * 2 }), () => history];
    },
  ],
  [
    COUNTS,
    function appendsInALoop() {
      const history: number[] = [];
      const fn = (n: number) => {
        for (let i = 0; i < n; i++) if (i !== 1) history.push(i * n);
      };
      return [fn, () => history];
    },
  ],
  [
    COUNTS,
    function aSlidingWindow() {
      const window = [0, 0];
      const fn = (n: number) => {
        window.push(n);
        window.shift();
        return window[0] + window[1];
      };
      return [fn, () => window];
    },
  ],
  [
    COUNTS,
    function stateIsReplacedAtEachCall() {
      let state = { total: 0, last: [0] };
      const fn = (n: number) => {
        state = { total: state.total + n, last: [n] };
      };
      return [fn, () => state];
    },
  ],
  [
    COUNTS,
    function stateIsMadeAtTheFirstCall() {
      const holder: { sums?: { total: number } } = {};
      const fn = (n: number) => ((holder.sums ??= { total: 100 }).total += n);
      return [fn, () => holder];
    },
  ],
  [
    COUNTS,
    function aMapIsReadAndWritten() {
      const totals = new Map([["all", 0]]);
      return [(n: number) => void totals.set("all", (totals.get("all") ?? 0) + n), () => totals];
    },
  ],
  [
    [...COUNTS, ...COUNTS],
    function writesBeforeAStagedThrowStay() {
      const stats = { calls: 0, steps: 0, finished: 0, seen: [] as number[] };
      const fn = (n: number) => {
        stats.calls++;
        stats.seen.push(n);
        for (let i = 0; i < n; i++) {
          if (i === 3) throw new RangeError("too long");
          stats.steps++;
        }
        stats.finished++;
      };
      return [fn, () => stats];
    },
  ],
  [
    COUNTS,
    function writesBeforeAPlainThrowStay() {
      let total = 0;
      const fn = (n: number) => {
        total += n;
        throw new Error("always");
      };
      return [fn, () => total];
    },
  ],
  [
    COUNTS,
    function aFlagThatTheFunctionFlips() {
      let isOn = false;
      const fn = (n: number) => {
        isOn = !isOn;
        return isOn ? n : -n - 1;
      };
      return [fn, () => isOn];
    },
  ],
];

describe("local", () => {
  test.each(LOCAL.map(([calls, fn]) => ({ name: fn.name, calls, fn })))("$name", ({ calls, fn }) => {
    agree(fn, ...calls);
  });
});

describe("outside", () => {
  test.each(OUTSIDE.map(([calls, make]) => ({ name: make.name, calls, make })))(
    "$name",
    ({ calls, make }) => {
      agreeWithState(make, ...calls);
    },
  );
});
