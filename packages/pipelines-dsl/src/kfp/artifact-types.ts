// Artifact types in KFP's IR, where a title needs a namespace, and properties need a schema of their own.
import { type ArtifactType, type JsonValue, mapValues } from "@weft/core/internal/pipeline";
import * as z from "zod";
import { formatDocuments, parseAs, parseDocuments } from "../yaml.ts";
import type { IrArtifactType } from "./ir.ts";

const UNTYPED = "system.Artifact";
const NAMESPACE = "weft.";

const INSTANCE_SCHEMA = z.object({
  title: z.string(),
  properties: z.record(z.string(), z.object({ const: z.custom<JsonValue>().optional() })).optional(),
});

export function readArtifactType(
  { schemaTitle, instanceSchema, schemaVersion }: IrArtifactType,
  file: string,
): ArtifactType {
  const schema =
    instanceSchema === undefined
      ? undefined
      : parseAs(INSTANCE_SCHEMA, parseDocuments(instanceSchema, file)[0], file, "an artifact's schema");
  const title = schema?.title ?? schemaTitle ?? UNTYPED;
  const fixed = Object.entries(schema?.properties ?? {}).flatMap(([key, each]) =>
    each.const === undefined ? [] : [[key, each.const] as const],
  );
  const named = {
    name: title.startsWith(NAMESPACE) ? title.slice(NAMESPACE.length) : title,
    properties: fixed.length > 0 ? Object.fromEntries(fixed) : undefined,
  };
  return { kind: "artifact", named: title === UNTYPED ? undefined : named, version: schemaVersion };
}

export function writeArtifactType({ named, version = "0.0.1" }: ArtifactType): IrArtifactType {
  const title = !named
    ? UNTYPED
    : named.name.includes(".") && !named.name.startsWith(NAMESPACE)
      ? named.name
      : NAMESPACE + named.name;
  if (!named?.properties) return { schemaTitle: title, schemaVersion: version };
  const properties = mapValues(named.properties, (value) => ({ const: value }));
  return { instanceSchema: formatDocuments([{ title, type: "object", properties }]), schemaVersion: version };
}
