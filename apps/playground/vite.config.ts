import weft from "@weft/autograph/vite";
import { defineConfig, type PluginOption } from "vite";
import { digitFiles } from "./plugins/digit-files.ts";
import { convertedExamples } from "./plugins/examples.ts";

/** They allow shared memory, and so the cpu backend's threads. */
const ISOLATION = {
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Embedder-Policy": "require-corp",
};

/** Only these files compute with tensors. */
const converter = (): PluginOption => weft({ include: /\/(?:mnist\/src\/model|digits\/learner)\.ts$/ });

export default defineConfig({
  base: "./",
  plugins: [converter(), convertedExamples(), digitFiles()],
  worker: { format: "es", plugins: () => [converter()] },
  // The modules of Node that Babel needs even when it reads no file.
  resolve: {
    alias: { path: "path-browserify", assert: `${import.meta.dirname}/src/function/converter/assert.cjs` },
  },
  // A dependency that is found only when a worker starts would reload the page.
  optimizeDeps: { entries: ["index.html", "src/**/worker.ts"] },
  // Babel is large, and is loaded only after an edit.
  build: { target: "es2023", chunkSizeWarningLimit: 2000 },
  server: { headers: ISOLATION },
  preview: { headers: ISOLATION },
});
