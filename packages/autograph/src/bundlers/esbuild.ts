import { createEsbuildPlugin } from "unplugin";
import { plugin } from "./plugin.ts";

export type { PluginOptions } from "./plugin.ts";

/** The plugin for esbuild, which converts your files as they are bundled. */
export default createEsbuildPlugin(plugin);
