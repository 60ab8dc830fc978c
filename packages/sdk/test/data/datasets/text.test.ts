import { gzipSync } from "node:zlib";
import { type CsvOptions, csvRows, jsonLines, textLines } from "@weft/sdk";
import { describe, expect, onTestFinished, test } from "vitest";

const bytes = (text: string) => Buffer.from(text);
const csv = (text: string, options?: CsvOptions) => csvRows(bytes(text), options).toArray();

const SAVED: Record<string, (text: string) => Uint8Array> = {
  plain: bytes,
  "BOM and CRLF": (text) => bytes(`\uFEFF${text.replaceAll("\n", "\r\n")}`),
  CR: (text) => bytes(text.replaceAll("\n", "\r")),
  "no last break": (text) => bytes(text.trimEnd()),
  "UTF-16LE": (text) => Buffer.from(`\uFEFF${text}`, "utf16le"),
  "UTF-16BE": (text) => Buffer.from(`\uFEFF${text}`, "utf16le").swap16(),
  gzip: (text) => gzipSync(text),
};

const CLEAN = 'name,size,ok\n"Zoë, ""Z""\nJr",1.5,true\nBo,-1234.25,false\n';
const ROWS = [
  { name: 'Zoë, "Z"\nJr', size: 1.5, ok: true },
  { name: "Bo", size: -1234.25, ok: false },
];

describe.each(Object.entries(SAVED))("saved as %s", (_, save) => {
  test("each reader gives the clean file's examples", async () => {
    expect(await csvRows(save(CLEAN)).toArray()).toEqual(ROWS);
    expect(
      await jsonLines(save(`\n${ROWS.map((row) => JSON.stringify(row)).join("\n \n")}\n`)).toArray(),
    ).toEqual(ROWS);
    expect(await textLines(save("ä\n\n b\n")).toArray()).toEqual(["ä", "", " b"]);
  });

  test("a file of many pieces loses nothing at their edges", async () => {
    const rows = Array.from({ length: 9000 }, (_, id) => ({ id, text: `é"\n🧵${"x".repeat(id % 13)}.` }));
    const table = rows.map(({ id, text }) => `${id},"${text.replace('"', '""')}"\n`).join("");
    expect(JSON.stringify(await csvRows(save(`id,text\n${table}`)).toArray())).toBe(JSON.stringify(rows));
    expect((await textLines(save(table)).toArray()).join("\n")).toBe(table.trimEnd());
  });
});

const FIRST = '"Zoë, ""Z""\nJr"';

test.each([
  `name;size;ok\n${FIRST};1,5;TRUE\nBo;-1.234,25;FALSE\n`,
  `sep=;\nname;size;ok\n${FIRST};1,5;True\nBo;-1 234,25;False\n`,
  `Sizes;;\n;;\nname;size;ok\n${FIRST};1,5;true\n;;\nBo;-1234,25;false\n;;\n`,
  `Sizes, as of May\n\nname\tsize\tok\n${FIRST}\t1.5\ttrue\n\nBo\t-1,234.25\tfalse\n\n`,
  `# exported\nname, size, ok,\n${FIRST}, 15e-1, true,\n"Bo","-1,234.25",false,\n`,
])("%j is the clean table", async (text) => {
  expect(await csv(text)).toEqual(ROWS);
});

test.each<[string, string | RegExp]>([
  ["a;b\n1,234;2\n", 'row 2: "1,234" in the column "a" could be 1234 or 1.234'],
  ["a;b\n1.234;2\n", "could be 1.234 or 1234"],
  ['a,b\n"x\ny",1\nz,oops\nw,3\n', 'row 3 (line 4): "oops" in the column "b" is not a number'],
  ["a,b\n1,2\n3,\n", /row 3: .* missing number/],
  ["a,b\n1,2\n3,4\n5,6,7\n", "row 4: it has 3 cells"],
  ["a,b\n1,2\n3,4\nNotes\n", "row 4: it has 1 cell,"],
  ["a,b\nx,2\nTotal,2\n", "row 3: the last row looks like totals"],
  ["a,b\nx,y\na,b\n", "row 3: it repeats the header"],
  ['a,b\n1,2\n3,"4\n5,6\n', "row 3: a quote is left open"],
  ["1,2\n3,4\n", "row 1: it has numbers"],
  ["a,x;b\n1,5;2\n", 'both "," and ";"'],
  ["a,a\n1,2\n", 'two columns are named "a"'],
  ["a,b\n12%,$3\n", '"12%" in the column "a" is not a number'],
  ["a,b\n9007199254740993,1\n", "more digits than a number holds"],
  ["\n\n", "it has no rows"],
])("%j is refused", async (text, message) => {
  await expect(csv(text)).rejects.toThrow(message);
});

test("options settle what a file leaves open", async () => {
  expect(await csv("a;b\n1,234;2\n", { decimal: "," })).toEqual([{ a: 1.234, b: 2 }]);
  expect(await csv("1,2\n3,NA\n", { names: ["a", "b"], missing: -1 })).toEqual([
    { a: 1, b: 2 },
    { a: 3, b: -1 },
  ]);
  expect(await csv("by,me\n1,2\n3,4\n", { headerRow: 2 })).toEqual([{ 1: 3, 2: 4 }]);
  expect(await csv("by,me\na,b\n1,2\n", { columns: { b: "string" } })).toEqual([{ b: "2" }]);
  expect(JSON.stringify(await csv(",__proto__\n0,007\n"))).toBe('[{"column1":0,"__proto__":"007"}]');
  expect(
    await csvRows(bytes("a\n1\nx\n3\n"))
      .skipInvalid(() => {})
      .toArray(),
  ).toEqual([{ a: 1 }, { a: 3 }]);
  expect(await csv("a,b\nTotal,2\nSum,2\n", { totalsRow: true })).toEqual([{ a: "Total", b: 2 }]);
  expect(await csv("a,b\nTotal,2\n", { totalsRow: false })).toEqual([{ a: "Total", b: 2 }]);
  const latin = Buffer.from("a\nb\né\n", "latin1");
  await expect(textLines(latin).toArray()).rejects.toThrow("line 3: it is not utf-8");
  expect(await textLines(latin, { encoding: "windows-1252" }).toArray()).toEqual(["a", "b", "é"]);
});

test.each([
  ['{"a": 1}\n\n{"a": NaN}\n', /line 3: .*\nJSON has no NaN/],
  ['My data\n{"a": 1}\n', 'line 1: "My data" is not JSON'],
  ['{"a": 9007199254740993}\n', "more digits than a number holds"],
  ['{"a": 1}\n{"a": null}\n', '"a" is null in the given bytes, line 2'],
])("the JSON Lines %j are refused", async (text, message) => {
  await expect(jsonLines(bytes(text)).batch(2).toArray()).rejects.toThrow(message);
});

test("gzipped bytes are read where Node's modules are not to be had", async () => {
  const { getBuiltinModule } = process;
  onTestFinished(() => void Object.assign(process, { getBuiltinModule }));
  Object.assign(process, { getBuiltinModule: undefined });
  expect(await csvRows(gzipSync(CLEAN)).toArray()).toEqual(ROWS);
  await expect(textLines(gzipSync(CLEAN).subarray(0, 30)).toArray()).rejects.toThrow("gzip data is damaged");
});

test("a gzipped line that never ends is refused", async () => {
  const bomb = gzipSync(Buffer.alloc(2 ** 25, "a"));
  for (const source of [textLines, csvRows])
    await expect(source(bomb).toArray()).rejects.toThrow("longer than");
});

test("a position goes on in the same contents, and not in others", async () => {
  const [first, second] = [0, 1].map(() => csvRows(bytes(CLEAN)).iterator());
  await first.nextAsync();
  second.setState(first.getState());
  expect((await second.nextAsync()).value).toEqual(ROWS[1]);
  expect(() =>
    csvRows(bytes(CLEAN.replace("Bo", "Al")))
      .iterator()
      .setState(first.getState()),
  ).toThrow("but this dataset");
});

test("a title with as many cells as the table is not taken for its header", async () => {
  const text = "Reviews, May\ntext,label\ngood,pos\n";
  await expect(csv(text)).rejects.toThrow(/row 1: it could be a title.*headerRow: 2/s);
  expect(await csv(text, { headerRow: 2 })).toEqual([{ text: "good", label: "pos" }]);
  expect(await csv("a, b\n1,2\n")).toEqual([{ a: 1, b: 2 }]);
  expect(await csv("a, b\nx, y\n")).toEqual([{ a: "x", b: "y" }]);
});

test("quotes may follow a space", async () => {
  expect(await csv('"a", "b"\n1, "x ""y"""\n')).toEqual([{ a: 1, b: 'x "y"' }]);
});
