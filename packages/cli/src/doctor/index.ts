// `weft doctor`: what decides how fast Weft runs here, and whatever is wrong with it.
import { type BackendSurvey, backendsText, reportProblems, surveyBackends } from "../backends.ts";
import { ENVIRONMENT } from "../environment.ts";
import { findPackage, OWN_PACKAGE } from "../installation.ts";
import { printableLines } from "../printable.ts";
import { formatTable } from "../table.ts";
import { examineMachine, type Machine } from "./machine.ts";

interface Report extends Machine, BackendSurvey {
  readonly version: string;
  readonly node: string;
  readonly platform: string;
  /** Those of Weft's own variables that are set. */
  readonly environment: Readonly<Record<string, string>>;
}

export async function doctor(plugins: readonly string[], json: boolean): Promise<void> {
  const { backends, problems } = await surveyBackends(plugins);
  const machine = examineMachine();
  const report: Report = {
    version: OWN_PACKAGE.version,
    node: process.versions.node,
    platform: `${process.platform} ${process.arch}`,
    ...machine,
    backends,
    environment: Object.fromEntries(
      Object.keys(ENVIRONMENT)
        // The others are credentials and addresses, and people paste this report in public.
        .filter((name) => name.startsWith("WEFT_") && process.env[name])
        .map((name) => [name, String(process.env[name])]),
    ),
    problems: [...problems, ...machine.problems, ...versionProblems()],
  };
  console.log(json ? JSON.stringify(report, undefined, 2) : reportText(report));
  reportProblems(report.problems);
}

function versionProblems(): string[] {
  const sdk = findPackage("@weft/sdk", process.cwd());
  if (!sdk || sdk.version === OWN_PACKAGE.version) return [];
  return [
    `This command is version ${OWN_PACKAGE.version}, but the project has @weft/sdk ${sdk.version}.\n` +
      "Run the project's own, with `npx weft`, and keep all of Weft's packages at one version.",
  ];
}

function reportText(report: Report): string {
  const { compiler, cpu, cache, environment } = report;
  const kib = (bytes: number): string =>
    bytes < 2 ** 20 ? `${Math.ceil(bytes / 2 ** 10)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
  const rows = [
    ["Weft", `${report.version}, on Node ${report.node}, ${report.platform}`],
    ["Compiler", "problem" in compiler ? "none" : `${compiler.version}, ${compiler.path}`],
    ...("problem" in compiler
      ? printableLines(compiler.problem)
          .split("\n")
          .map((line) => ["", line])
      : [["", `${compiler.vectorBits}-bit vectors, ${compiler.fma ? "with" : "without"} FMA`]]),
    ["CPU", `${cpu.model}, ${cpu.cores} ${cpu.cores === 1 ? "core" : "cores"}`],
    ["Features", cpu.features.join(" ") || "unknown"],
    ...(report.webAssembly
      ? [["WebAssembly", `SIMD, ${report.webAssembly.fma ? "with" : "without"} FMA`]]
      : []),
    ["Threads", String(cpu.threads ?? "unknown")],
    ["Cache", cache.folder],
    ...cache.parts.map(({ name, files, bytes }) => ["", `${name}: ${files} files, ${kib(bytes)}`]),
    ...Object.entries(environment).map(([name, value], at) => [
      at === 0 ? "Environment" : "",
      `${name}=${value}`,
    ]),
  ];
  return `${formatTable(rows)}\n\n${backendsText(report)}`;
}
