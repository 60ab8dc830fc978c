import { createWebpackPlugin } from "unplugin";
import { plugin } from "./plugin.ts";

export type { PluginOptions } from "./plugin.ts";

/** The plugin for webpack, which converts your files as they are bundled. */
export default createWebpackPlugin(plugin);
