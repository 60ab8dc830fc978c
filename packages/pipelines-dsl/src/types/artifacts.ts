// Artifact types: files and folders that pass between tasks, known by a name and its properties.
import { allow, ArgumentError } from "@weft/core";
import { type ArtifactType, type JsonValue, type NamedType, requireJson } from "@weft/core/internal/pipeline";

declare const TYPE_NAME: unique symbol;

/** An artifact in a pipeline's body. It can be passed on, chosen and collected, but only a task can open it. */
export interface Artifact<Name extends string = never> {
  /** `never` is the untyped artifact, which fits any input. */
  readonly [TYPE_NAME]: Name;
}

export type Properties = Readonly<Record<string, JsonValue>>;

/** The types that KFP defines, all in the namespace `system`. */
const STANDARD =
  /^(?:Dataset|Model|Metrics|ClassificationMetrics|SlicedClassificationMetrics|HTML|Markdown)$/;

export function standardName(name: string): string {
  return STANDARD.test(name) ? `system.${name}` : name;
}

/** An input or output that is an artifact. */
export class ArtifactPort<
  Name extends string = string,
  IsList extends boolean = boolean,
  IsOptional extends boolean = boolean,
> {
  declare readonly [TYPE_NAME]: [Name, IsList, IsOptional];
  readonly type: ArtifactType;
  readonly isOptional: boolean;
  readonly description: string | undefined;

  constructor(type: ArtifactType, isOptional = false, description?: string) {
    this.type = type;
    this.isOptional = isOptional;
    this.description = description;
  }

  /** A list of these, such as a loop collects. */
  array(): ArtifactPort<Name, true, IsOptional> {
    if (this.type.isList)
      throw new ArgumentError("An input cannot be a list of lists of artifacts.", { fix: "Flatten it." });
    return new ArtifactPort({ ...this.type, isList: true }, this.isOptional, this.description);
  }

  /** The same, for an input that may be left out. */
  optional(): ArtifactPort<Name, IsList, true> {
    return new ArtifactPort(this.type, true, this.description);
  }

  /** The same, with a description for people. */
  describe(description: string): ArtifactPort<Name, IsList, IsOptional> {
    return new ArtifactPort(this.type, this.isOptional, description);
  }
}

export function namedType(name: string, properties: Properties | undefined): NamedType | undefined {
  if (typeof name !== "string") throw new ArgumentError("The name of a type must be a string.");
  if (properties !== undefined) requireJson(properties, `The properties of the type ${name}`);
  return name === "" ? undefined : { name, ...(Object.keys(properties ?? {}).length > 0 && { properties }) };
}

type Bare<Name extends string> = Name extends "" ? never : Name extends `system.${infer Rest}` ? Rest : Name;

/** An artifact type. With no name, it matches any other. */
export function artifact<const Name extends string = "">(
  name?: Name,
  properties?: Properties,
): ArtifactPort<Bare<Name>, false, false> {
  const named = namedType(name ?? "", properties);
  return new ArtifactPort({
    kind: "artifact",
    ...(named && { named: { ...named, name: standardName(named.name) } }),
  });
}

/** KFP's standard artifact type for data. */
export const Dataset = artifact("Dataset");
/** KFP's standard artifact type for a trained model. */
export const Model = artifact("Model");
/** KFP's standard artifact type for figures, which go in its metadata. */
export const Metrics = artifact("Metrics");

allow({ artifact, ArtifactPort });
