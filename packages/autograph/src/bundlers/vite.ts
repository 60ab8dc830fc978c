import { createVitePlugin } from "unplugin";
import { plugin } from "./plugin.ts";

export type { PluginOptions } from "./plugin.ts";

export default createVitePlugin(plugin);
