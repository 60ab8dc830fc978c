// Usage: node build.js PACKAGE_FOLDER...
import { compile } from "./compile.js";

for (const folder of process.argv.slice(2)) compile(folder);
