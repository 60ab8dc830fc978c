// What a page points at is there: the files and headings of its links, the paths that it names, and its npm scripts.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { PACKAGES, PAGES, REFERENCE, ROOT } from "./pages.ts";

const read = (file) => readFileSync(join(ROOT, file), "utf8");
const exists = (...parts) => existsSync(join(ROOT, ...parts));
const withoutBlocks = (text) => text.replace(/^ *```.*?^ *```$/gms, "");
const matches = (text, pattern) => [...text.matchAll(pattern)].map(([, found]) => found);

/** As GitHub makes them: lower case, without punctuation, and numbered from the second of a name on. */
function anchorsOf(text) {
  const seen = new Map();
  const headings = matches(withoutBlocks(text), /^#+ (.*)$/gm).map((heading) => {
    const words = heading.replace(/\]\([^)]*\)/g, "").toLowerCase();
    const anchor = words.replace(/[^\p{L}\p{N} _-]/gu, "").replaceAll(" ", "-");
    const count = seen.get(anchor) ?? 0;
    seen.set(anchor, count + 1);
    return count === 0 ? anchor : `${anchor}-${count}`;
  });
  return new Set([...headings, ...matches(text, /<a (?:id|name)="([^"]+)"/g)]);
}

const anchors = new Map();

function brokenLinks({ page, text }) {
  const links = matches(withoutBlocks(text).replace(/`[^`\n]*`/g, ""), /\]\(([^)\s]+)\)/g);
  return links.filter((link) => {
    if (/^\w+:/.test(link)) return false;
    const [path, anchor] = link.split("#");
    const file = path === "" ? page : join(dirname(page), path);
    if (!exists(file)) return true;
    if (anchor === undefined || !file.endsWith(".md")) return false;
    if (!anchors.has(file)) anchors.set(file, anchorsOf(read(file)));
    return !anchors.get(file).has(anchor);
  });
}

/** A path in the source is written from the root, or from `packages/`. */
function missingPaths({ text }) {
  const paths = matches(
    withoutBlocks(text),
    /`((?:packages|apps|tools|docs|[\w/-]+\/(?:src|test))\/[\w./-]+)`/g,
  );
  return paths.filter((path) => !/\/dist\b/.test(path) && !exists(path) && !exists("packages", path));
}

/** A block that changes folder, or a line that names a workspace, has another project's scripts. */
function missingScripts({ text }) {
  const { scripts } = JSON.parse(read("package.json"));
  const commands = matches(text, /^```sh\n(.*?)^```$/gms).map((block) => block.split(/\bcd /)[0]);
  const named = matches(commands.join("\n"), /^npm run (?:-\S+ )*(\w[\w:-]*)(?!.* -w )/gm);
  return named.filter((name) => !(name in scripts));
}

test.each(PAGES)("all that $page points at is there", (page) => {
  expect([...brokenLinks(page), ...missingPaths(page), ...missingScripts(page)]).toEqual([]);
});

test("the reference's links lead somewhere", () => {
  expect(REFERENCE.flatMap((page) => brokenLinks(page).map((link) => `${page.page}: ${link}`))).toEqual([]);
});

test("what is not there is noticed", () => {
  const text = [
    "[a](docs/tensors.md#dtypes) [b](docs/tensors.md#nothing) [c](docs/nothing.md) [d](#limits) [e](#nothing)",
    "`core/src/index.ts` `core/src/nothing.ts`",
    "```sh\nnpm run build\nnpm run nothing\n```",
  ].join("\n");
  expect(
    [brokenLinks, missingPaths, missingScripts].flatMap((check) => check({ page: "README.md", text })),
  ).toEqual(["docs/tensors.md#nothing", "docs/nothing.md", "#nothing", "core/src/nothing.ts", "nothing"]);
});

test("the README links to each page of the manual", () => {
  const pages = PAGES.map(({ page }) => page).filter((page) => page.startsWith("docs/"));
  expect(pages.filter((page) => !read("README.md").includes(`](${page})`))).toEqual([]);
});

test.each(PACKAGES)("%s has a README with its name and an example", (folder) => {
  const { name } = JSON.parse(read(`${folder}/package.json`));
  expect(read(`${folder}/README.md`)).toMatch(new RegExp(`^# ${name}\\n.*\`\`\`ts\\n`, "s"));
});
