// Usage: node build.js PACKAGE_FOLDER...
import { transpile } from "./transpile.js";

for (const folder of process.argv.slice(2)) transpile(folder);
