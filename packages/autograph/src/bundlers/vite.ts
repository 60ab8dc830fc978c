import { createVitePlugin } from "unplugin";
import { plugin } from "./plugin.ts";

export type { PluginOptions } from "./plugin.ts";

/** The plugin for Vite and Vitest, which converts your files as they are bundled. */
export default createVitePlugin(plugin);
