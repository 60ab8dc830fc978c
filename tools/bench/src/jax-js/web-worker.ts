// jax-js starts threads only where it finds a browser's Worker. This is as much of one as it uses.
import { resolveObjectURL } from "node:buffer";
import { Worker as NodeWorker } from "node:worker_threads";

const BRIDGE = `const port = process.getBuiltinModule("node:worker_threads").parentPort;
Object.assign(globalThis, { self: globalThis, postMessage: port.postMessage.bind(port) });
port.addEventListener("message", (event) => self.onmessage(event));
`;

export class WebWorker {
  onmessage: ((event: { data: unknown }) => void) | undefined;
  onerror: ((error: Error) => void) | undefined;
  #thread: NodeWorker | undefined;
  readonly #unsent: unknown[] = [];

  constructor(url: string) {
    void resolveObjectURL(url)
      ?.text()
      .then((script) => {
        const thread = (this.#thread = new NodeWorker(BRIDGE + script, { eval: true }));
        thread.on("message", (data: unknown) => this.onmessage?.({ data }));
        thread.on("error", (error) => this.onerror?.(error));
        for (const message of this.#unsent.splice(0)) thread.postMessage(message);
      });
  }

  postMessage(message: unknown): void {
    if (this.#thread) this.#thread.postMessage(message);
    else this.#unsent.push(message);
  }
}
