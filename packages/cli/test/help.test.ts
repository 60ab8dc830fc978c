import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Command } from "commander";
import { expect, test } from "vitest";
import { createCommand } from "../src/command.ts";
import { project } from "./project.ts";

const PACKAGES = fileURLToPath(new URL("../..", import.meta.url));

test("--help has every command, with each of its arguments and flags described", () => {
  const { stdout, status } = project({}).weft("--help");
  expect(status).toBe(0);
  const check = (command: Command, name: string) => {
    if (command.commands.length > 0)
      return command.commands.forEach((inner) => check(inner, `${name} ${inner.name()}`));
    const section = stdout.split("\n\n").find((each) => each.startsWith(`${name} `));
    for (const { flags } of command.options) expect(section, name).toContain(`\n  ${flags} `);
    const described = [...command.options, ...command.registeredArguments].map((each) => each.description);
    expect([command.description(), ...described], name).not.toContain("");
  };
  check(createCommand(), "weft");
  expect(stdout).toContain("weft pipeline worker ");
});

test("--help has just the environment variables that the packages read", () => {
  const folders = ["", "backends"].flatMap((parent) =>
    readdirSync(join(PACKAGES, parent)).map((name) => join(PACKAGES, parent, name, "src")),
  );
  const sources = folders
    .filter((folder) => folder !== join(PACKAGES, "backends/src"))
    .flatMap((folder) =>
      readdirSync(folder, { recursive: true, encoding: "utf8" }).map((file) => join(folder, file)),
    )
    .filter((file) => file.endsWith(".ts") && file !== join(PACKAGES, "cli/src/environment.ts"));
  const read = sources.flatMap(
    (file) =>
      readFileSync(file, "utf8").match(
        /(?<="|env\.)WEFT_\w+(?=[";)])|\bTEMPORAL_(?:ADDRESS|NAMESPACE|API_KEY)\b/g,
      ) ?? [],
  );
  const listed = project({})
    .weft("--help")
    .stdout.match(/(?<=^ {2})[A-Z]+_[A-Z_]+(?= {2})/gm);
  expect(new Set(listed)).toEqual(new Set(read));
});
