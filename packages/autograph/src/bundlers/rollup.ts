import { createRollupPlugin } from "unplugin";
import { plugin } from "./plugin.ts";

export type { PluginOptions } from "./plugin.ts";

/** The plugin for Rollup, which converts your files as they are bundled. */
export default createRollupPlugin(plugin);
