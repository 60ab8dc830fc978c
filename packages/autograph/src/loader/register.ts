// `node --import @weft/autograph/register app.ts`: from here on, the user's files are converted as they load.
import { register } from "node:module";
import { widenInlining } from "./inlining.ts";
import { preloadWeft } from "./preload.ts";
import { hookRequire } from "./require-hook.ts";

await preloadWeft(process.argv[1]);
process.setSourceMapsEnabled(true);
register("./hooks.ts", import.meta.url);
hookRequire();
widenInlining();
