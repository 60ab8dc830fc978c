// `npm run pack`.
import { PACKAGES } from "@weft/workspace/packages";
import { program } from "commander";
import { resolve } from "node:path";
import { pack } from "./pack.js";

program
  .name("npm run pack --")
  .description("Build Weft's packages, and pack each into a tarball.")
  .argument("[packages...]", "such as @weft/sdk; what they need is packed too (default: all)")
  .option("--out <dir>", "where to write them", "tarballs")
  .parse();

const names = program.args.length > 0 ? program.args : PACKAGES.map(({ name }) => name);
// npm runs a script in the root, and says where the user was.
const folder = resolve(process.env.INIT_CWD ?? ".", program.opts().out);
try {
  console.log(pack(names, folder).join("\n"));
} catch (error) {
  program.error(error instanceof Error ? error.message : String(error));
}
