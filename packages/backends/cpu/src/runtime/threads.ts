// Starts a thread from the text of a script that defines `receive(message)`, so that no bundler need know of it.
// A page's policy or Node's permissions may forbid threads, and then there is none.
import { builtinModule } from "@weft/core/internal";

export interface Thread {
  postMessage(message: unknown): void;
  terminate(): unknown;
}

export function startThread(script: string): Thread | undefined {
  try {
    return builtinModule ? inNode(builtinModule("node:worker_threads"), script) : inBrowser(script);
  } catch {
    return undefined;
  }
}

function inNode({ Worker }: typeof import("node:worker_threads"), script: string): Thread {
  const source = `${script}process.getBuiltinModule("node:worker_threads").parentPort.on("message", receive);`;
  // With the options of this process, it would load the program's loaders too.
  const worker = new Worker(source, { eval: true, execArgv: ["--no-deprecation"], env: {} });
  worker.on("error", () => undefined).unref();
  return worker;
}

function inBrowser(script: string): Thread {
  const { Worker } = globalThis as unknown as { Worker: new (url: string) => Thread };
  const source = new Blob([script, "onmessage = ({ data }) => receive(data);"], { type: "text/javascript" });
  return new Worker(URL.createObjectURL(source));
}
