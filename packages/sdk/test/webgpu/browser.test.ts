// A shorter run in Chromium, on its own software driver. With WEFT_FUZZ above 1 it is the whole suite.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { ConformanceReport } from "@weft/backend-kit/testing";
import weft from "@weft/autograph/esbuild";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { launchChromium, SOFTWARE_GPU } from "../chromium.ts";

const SCALE = Number(process.env.WEFT_FUZZ ?? 1);
const SOME = "^(?!.* on (u?int|bool|float64))(?!contractions|reductions|run-time dim)";

test(
  "a page passes the conformance suite, and trains as the cpu backend does",
  { timeout: 600_000 },
  async (context) => {
    const browser = await launchChromium(context, SOFTWARE_GPU);
    const { outputFiles, warnings } = await build({
      ...{ entryPoints: ["conformance-page.ts"], absWorkingDir: import.meta.dirname, plugins: [weft()] },
      ...{ bundle: true, format: "esm", write: false, logLevel: "error" },
    });
    expect(warnings).toEqual([]);
    const server = createServer(({ url }, response) => {
      const isScript = url === "/page.js";
      response.writeHead(200, { "Content-Type": isScript ? "text/javascript" : "text/html" });
      response.end(isScript ? outputFiles?.[0].text : '<script type="module" src="/page.js"></script>');
    }).listen(0, "127.0.0.1");
    context.onTestFinished(() => void server.close().closeAllConnections());
    await once(server, "listening");
    const page = await browser.newPage();
    const complaints: string[] = [];
    page.on("pageerror", (error) => complaints.push(String(error)));
    page.on("console", (message) => message.type() === "warning" && complaints.push(message.text()));
    await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`, { timeout: 100_000 });

    const report = await page.evaluate<ConformanceReport & { cpu: number[]; webgpu: number[] }>(
      `examine(${JSON.stringify(SCALE > 1 ? "" : SOME)}, ${2 * SCALE})`,
    );
    expect(report.failed).toEqual([]);
    expect(report.passed.length).toBeGreaterThan(15);
    expect(report.webgpu).toEqual(report.cpu.map((loss) => expect.closeTo(loss, 4) as unknown));
    expect(complaints).toEqual([]);
  },
);
