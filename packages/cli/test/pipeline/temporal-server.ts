// A real Temporal server, on a free port of this machine.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { until } from "./project.ts";

const INSTALLED_BY_CI = join(process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache"), "weft-ci/temporal/bin");

export const TEMPORAL = [INSTALLED_BY_CI, ...(process.env.PATH ?? "").split(delimiter)]
  .map((folder) => join(folder, "temporal"))
  .find((path) => existsSync(path));

export async function startTemporal() {
  if (!TEMPORAL) throw new Error("The program `temporal` is not installed.");
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  const server = spawn(
    TEMPORAL,
    ["server", "start-dev", "--ip", "127.0.0.1", "--port", String(port), "--headless"],
    {
      env: { ...process.env, TEMPORAL_VERSION_CHECK_DISABLED: "1" },
      stdio: ["ignore", "pipe", "ignore"],
    },
  );
  const closed = once(server, "close");
  let said = "";
  server.stdout.on("data", (text) => (said += text));
  await until(() => said.includes(`:${port}`) || server.exitCode !== null);
  if (server.exitCode !== null) throw new Error(`Temporal did not start: ${said}`);
  return {
    address: `127.0.0.1:${port}`,
    async stop() {
      server.kill("SIGKILL");
      await closed;
    },
  };
}
