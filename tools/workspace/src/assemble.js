// `npm run assemble`: compiles the JPEG decoder of @weft/data from AssemblyScript. The result is committed, so that
// neither a build nor a user needs that compiler. With --check, it fails if the committed one is out of date.
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import asc from "assemblyscript/asc";
import binaryen from "assemblyscript/binaryen";

const baseDir = fileURLToPath(new URL("../../../packages/data", import.meta.url));
const target = `${baseDir}/src/images/jpeg/binary.ts`;
// Warning 112 is about vectors that cross a module's edge, and here they only cross a file's.
const OPTIONS = [
  "--runtime",
  "stub",
  "--enable",
  "simd",
  "--noAssert",
  "--debug",
  "--use",
  "abort=",
  "--disableWarning",
  "112",
];

/** Node 20 inlines nothing. Larger functions stay apart, since a running one is never replaced by its faster form. */
const LARGEST_INLINED = 250;

let compiled = new Uint8Array();
const { error } = await asc.main(["assembly/index.ts", "--baseDir", baseDir, "-o", "jpeg.wasm", ...OPTIONS], {
  stderr: process.stderr,
  writeFile: (_, contents) => void (compiled = Buffer.from(contents)),
});
if (error) throw error;

const module = binaryen.readBinary(compiled);
const { SIMD128, BulkMemory, BulkMemoryOpt, SignExt } = binaryen.Features;
module.setFeatures(SIMD128 | BulkMemory | BulkMemoryOpt | SignExt);
// Profiles then show the functions by name.
binaryen.setDebugInfo(true);
binaryen.setOptimizeLevel(3);
binaryen.setShrinkLevel(0);
binaryen.setAllowInliningFunctionsWithLoops(true);
binaryen.setFlexibleInlineMaxSize(LARGEST_INLINED);
binaryen.setOneCallerInlineMaxSize(LARGEST_INLINED);
module.optimize();
const binary = Buffer.from(module.emitBinary()).toString("base64");

const text = `// Written by \`npm run assemble\` from packages/data/assembly. Do not edit it.

/** A WebAssembly module, in base64. */
export const BINARY: string =
  "${binary}";
`;
if (!process.argv.includes("--check")) writeFileSync(target, text);
else if (readFileSync(target, "utf8") !== text) {
  console.error(`${target} is out of date. Run \`npm run assemble\`.`);
  process.exitCode = 1;
}
