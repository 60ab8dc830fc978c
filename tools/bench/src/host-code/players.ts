// Starts a file of kernels, as written or converted, in each of the ways that a program can be run.
"use no graph";
import weft from "@weft/autograph/esbuild";
import { build, type BuildOptions } from "esbuild";
import { type ChildProcess, fork } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const HERE = fileURLToPath(new URL(".", import.meta.url));
const BROWSERS = [process.env.CHROME_BIN, "/usr/bin/chromium", "/usr/bin/google-chrome"];

/** Without a kernel, it asks for the names of them all. */
export interface Request {
  readonly kernel?: string;
  /** How many times to trace first. */
  readonly traces?: number;
}

export interface Player {
  ask<Reply>(request: Request): Promise<Reply>;
  close(): unknown;
}

export interface Entrant {
  /** Its name in `kernels/`. */
  readonly file: string;
  readonly isConverted: boolean;
  /** A folder for what is built. */
  readonly scratch: string;
}

export const SETTINGS = { loader: underLoader, bundle: inBundle, page: inPage };
export type Setting = keyof typeof SETTINGS;

export const browser = BROWSERS.find((path) => path && existsSync(path));

function entryText(kernels: string, isConverted: boolean, locate = (path: string): string => path): string {
  const trace = "(fn) => jit(fn ?? abs)(tensor(0.25))";
  return `"use no graph";
    import * as kernels from ${JSON.stringify(locate(kernels))};
    import { play } from ${JSON.stringify(locate(join(HERE, "player.js")))};
    ${isConverted ? 'import { abs, jit, tensor } from "@weft/sdk";' : ""}
    play(kernels, ${isConverted ? trace : "undefined"});`;
}

async function underLoader({ file, isConverted, scratch }: Entrant): Promise<Player> {
  const folder = mkdtempSync(join(scratch, "loader-"));
  const kernels = isConverted ? join(HERE, "kernels", file) : await withoutTypes(file, folder);
  const entry = join(folder, "main.mjs");
  writeFileSync(
    entry,
    entryText(kernels, isConverted, (path) => pathToFileURL(path).href),
  );
  return inProcess(entry, isConverted ? ["--import", import.meta.resolve("@weft/autograph/register")] : []);
}

/** Each file stays a module of its own, as it does under the loader. */
async function withoutTypes(file: string, outdir: string): Promise<string> {
  const library = readdirSync(join(HERE, "library")).map((name) => join(HERE, "library", name));
  const entryPoints = [join(HERE, "kernels", file), ...library];
  await build({ entryPoints, outdir, outbase: HERE, outExtension: { ".js": ".mjs" } });
  const written = join(outdir, "kernels", file.replace(/ts$/, "mjs"));
  writeFileSync(written, readFileSync(written, "utf8").replaceAll('.ts";', '.mjs";'));
  return written;
}

async function bundled({ file, isConverted, scratch }: Entrant, options: BuildOptions): Promise<string> {
  const outfile = join(mkdtempSync(join(scratch, "bundle-")), "main.mjs");
  await build({
    stdin: { contents: entryText(join(HERE, "kernels", file), isConverted), resolveDir: HERE },
    plugins: isConverted ? [weft({ trim: false })] : [],
    ...{ outfile, bundle: true, minify: true, format: "esm", ...options },
  });
  return outfile;
}

async function inBundle(entrant: Entrant): Promise<Player> {
  return inProcess(await bundled(entrant, { platform: "node" }), []);
}

async function inProcess(program: string, execArgv: string[]): Promise<Player> {
  // The native backend would need its addon beside a bundle.
  const child = fork(program, { execArgv, env: { ...process.env, WEFT_BACKEND: "cpu" } });
  await replyOf(child);
  return {
    ask(request) {
      child.send(request);
      return replyOf(child);
    },
    close: () => child.kill(),
  };
}

function replyOf<Reply>(child: ChildProcess): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const fail = (): void => reject(new Error("The process that runs the kernels has ended."));
    child.once("exit", fail).once("message", (message) => {
      child.off("exit", fail);
      resolve(message as Reply);
    });
  });
}

async function inPage(entrant: Entrant): Promise<Player> {
  const script = await bundled(entrant, { platform: "browser" });
  const opened = await chromium.launch({ executablePath: browser });
  const page = await opened.newPage();
  // An isolated page has the finer clock.
  const headers = {
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
  };
  const body = '<script type="module" src="main.mjs"></script>';
  await page.route("**/*", (route) => route.fulfill({ headers, contentType: "text/html", body }));
  await page.route("**/main.mjs", (route) => route.fulfill({ headers, path: script }));
  await page.goto("http://localhost/");
  return {
    ask: (request) => page.evaluate(`answer(${JSON.stringify(request)})`),
    close: () => opened.close(),
  };
}
