// A spec is stored with each run and written into YAML, so a secret's value must not get into it as a constant.
import { PipelineError, type PipelineSpec } from "@weft/core/pipeline";

/** A shorter value would be found in an honest spec by chance. */
const MIN_LENGTH = 8;
/** The fields that hold Weft's own words, or names, and no values. */
const NAMING = new Set(["site", "image", "secrets", "kind", "component"]);

export function requireNoSecrets(spec: PipelineSpec): void {
  const names = [spec.root, ...Object.values(spec.components)].flatMap(({ implementation }) =>
    "secrets" in implementation ? (implementation.secrets ?? []) : [],
  );
  const { env = {} } = (globalThis as { process?: Partial<NodeJS.Process> }).process ?? {};
  const secrets = [...new Set(names)]
    .map((name) => ({ name, text: env[name]?.trim() ?? "" }))
    .filter(({ text }) => text.length >= MIN_LENGTH);
  if (secrets.length === 0) return;
  JSON.stringify(spec, (key, value: unknown) => {
    if (NAMING.has(key)) return undefined;
    const found = typeof value === "string" && secrets.find(({ text }) => value.includes(text));
    if (!found) return value;
    throw new PipelineError(
      `${spec.name} holds the value of the secret ${found.name}, which is never stored.`,
      {
        fix: `Read process.env.${found.name} inside the component that lists it, and do not pass it as an input or in env.`,
        site: null,
      },
    );
  });
}
