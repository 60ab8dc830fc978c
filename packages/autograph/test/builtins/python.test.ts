// On plain values the builtins are checked against Python itself.
import fc from "fast-check";
import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import * as builtins from "../../src/builtins/index.ts";

const EVALUATE = `
import io, json, math, sys

def plain(value: object) -> object:
    if isinstance(value, bool) or isinstance(value, str) or value is None:
        return value
    if isinstance(value, (int, float)):
        return "nan" if value != value else f"{value:+}" if math.isinf(value) else value
    return [plain(item) for item in value]

def printed(*values: object, **options: object) -> str:
    file = io.StringIO()
    print(*values, file=file, **options)
    return file.getvalue()

def outcome(source: str) -> object:
    try:
        return plain(eval(source))
    except TypeError:
        return "TypeError"
    except (ValueError, OverflowError, StopIteration):
        return "RangeError"

true, false, null, NaN, Infinity = True, False, None, math.nan, math.inf
json.dump([outcome(source) for source in json.load(sys.stdin.buffer)], sys.stdout)
`;

function plain(value: unknown): unknown {
  if (typeof value === "number")
    return Number.isNaN(value) ? "nan" : Number.isFinite(value) ? value : value > 0 ? "+inf" : "-inf";
  return typeof value === "object" && value !== null ? Array.from(value as Iterable<unknown>, plain) : value;
}

function printed(...args: unknown[]) {
  let text = "";
  const options = Object.getPrototypeOf(args.at(-1) ?? 0) === Object.prototype ? (args.pop() as object) : {};
  builtins.print(...args, { ...options, file: { write: (part: string) => (text += part) } });
  return text;
}

function outcome(source: string): unknown {
  const names = { ...builtins, printed, list: Array.from };
  try {
    return plain(new Function(...Object.keys(names), `return ${source}`)(...Object.values(names)));
  } catch (error) {
    return (error as Error).name;
  }
}

/** The cases are written in what the two languages share, but for options and arrows. */
function toPython(source: string): string {
  return source
    .replace(/\{ (\w+: .*?) \}/g, (_, options: string) => options.replace(/(\w+): /g, "$1="))
    .replace(/\(([\w, ]+)\) =>/g, "lambda $1:");
}

function compare(sources: readonly string[], inPython = sources.map(toPython)) {
  const { stdout, stderr } = spawnSync("python3", ["-c", EVALUATE], {
    input: JSON.stringify(inPython),
    encoding: "utf8",
  });
  expect(stderr).toBe("");
  const expected = JSON.parse(stdout) as unknown[];
  expect(sources.map((source) => [source, outcome(source)])).toEqual(
    sources.map((source, at) => [source, expected[at]]),
  );
}

const hasPython = spawnSync("python3", ["--version"]).status === 0;
const withPython = test.skipIf(!hasPython && process.env.CI !== "true");

withPython("each builtin agrees with python3, which must be installed", () => {
  compare(
    `abs(-3); abs(-2.5); abs(-0.0); abs(true); abs(NaN); abs("3"); abs(null); abs([1])
    len([]); len([1, [2, 3]]); len("a😀é"); len({"a": 1, "b": 2}); len(range(2, 11, 3)); len(3); len(null); len(zip([1]))
    range(3); range(-3); range(2, 5); range(5, 2); range(5, -4, -3); range(0, 10, 5); range(true); len(range(3, 3))
    range(); range(1, 2, 0); range(1.5); range("3"); range(1, 2, 3, 4); range(null); range(NaN)
    enumerate("ab"); enumerate([7, 8], 5); enumerate([7], { start: -1 }); enumerate([], 1.5); enumerate(3)
    zip(); zip([1]); zip([1, 2, 3], "ab"); zip([], [1]); zip([1], 2); zip(range(9), [4, 5], "xyz")
    zip([1], [2], { strict: true }); zip([1], [2, 3], { strict: true }); zip([1, 2], [3], { strict: true })
    ((it) => list(zip(it, it)))(map(abs, range(5))); ((it) => [next(it), list(it), list(it)])(enumerate("abc"))
    ((it) => [list(zip(it, [0])), list(it)])(map(abs, range(4))); ((it) => [any(it), list(it)])(map(abs, range(4)))
    map(abs, [-1, 2]); map((a, b) => a * b, [1, 2, 3], [4, 5]); map(int, ["1", "2", "10"]); map(abs); map(abs, 3)
    filter(null, [0, 1, "", "a", [], [0], {}, null, NaN, false]); filter((x) => x % 2, range(6)); filter(len, ["", "a"])
    filter((x) => [], [1]); filter(null, 3); enumerate(filter(null, [0, 5, 0, 6]))
    any([]); any([0, "", [], null]); any([0, NaN]); any([[0]]); any("a"); any(3); any([range(0)]); any([zip()])
    all([]); all([1, "a", [0]]); all([1, []]); all([1, {}]); all(map(int, ["0", "not reached"])); all(null)
    next(zip([1])); next(zip([])); next(zip([]), 5); next(zip([]), null); next([1]); next(range(3)); next(3, 1)
    sorted([10, 9, 100, -1]); sorted("bca"); sorted(["b", "B", "ab", "a", ""]); sorted(["😀", "\uffff"]); sorted([true, 0, 2])
    sorted([[2, "a"], [1, "b"], [1, "a"], [1]]); sorted([[null, 2], [null, 1]]); sorted([1, "a"]); sorted([null, null])
    sorted(["bb", "a", "cc", "d"], { key: len }); sorted(["bb", "a", "cc", "d"], { key: len, reverse: true })
    sorted([3, 1], { key: null }); sorted([]); sorted(3); sorted([1, 2], { key: 3 })
    min([3, 1, 2]); max([3, 1, 2]); min(3, 1); max("a", "b"); max("hello"); min([]); min(3); min(); max([1, "a"])
    min([], { default: 7 }); max([1], { default: 7 }); min([], { default: null }); min(1, 2, { default: 7 })
    min([2, -2, 3], { key: abs }); max([2, -3, 3], { key: abs }); max(1, -5, 2, { key: abs }); max([1, 2], [1, 3])
    min([NaN, 1]); min([1, NaN, 0]); max([NaN, 1]); max(1, NaN)
    int(); int(2.9); int(-2.9); int(-0.5); int(true); int(1e20); int(NaN); int(Infinity); int(null); int([1])
    int("ff", 16); int("z", { base: 36 }); int("1", 1); int("1", 37); int(1, 10); int("1.0"); int(""); int("0b1", 16)
    int("٤٢"); int("𝟗𝟘"); int("\u00a012\u2003"); int("\ufeff1"); int("K", 36); int("1 2")
    float(); float(3); float(false); float("-Infinity"); float("nAn"); float("1e400"); float("0x10"); float(null); float("٤.٥")
    printed(); printed(1, "a", 2.5); printed(1, 2, { sep: "-", end: "!" }); printed("%s", 1, { sep: null }); printed(1, { sep: 1 })`.split(
      /; |\n\s*/,
    ),
  );
});

withPython("int and float read random text as python3 does", () => {
  const pieces = fc.constantFrom(..."000111279abefxXoE__..+- \t", "0x", "0b", "0o", "inf", "nan");
  const texts = fc.array(pieces, { maxLength: 6 }).map((parts) => JSON.stringify(parts.join("")));
  const sources = fc
    .sample(texts, { seed: 1, numRuns: 1500 })
    .flatMap((text) => [`float(${text})`, ...[0, 2, 10, 16].map((base) => `int(${text}, ${base})`)]);
  compare(sources, sources);
});
