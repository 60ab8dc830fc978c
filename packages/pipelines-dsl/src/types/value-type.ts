// What is known of a pipeline value before the run, and how that is written in a spec's ports.
import type { JsonValue, NamedType, ParameterKind, PortType } from "@weft/core/pipeline";

export interface ValueType {
  /** `never` is the type of no value at all, such as an item of an empty list. */
  readonly kind: ParameterKind | "artifact" | "never";
  readonly named?: NamedType;
  readonly item?: ValueType;
  readonly fields?: ReadonlyMap<string, ValueType>;
  /** The type of a struct's other fields. Left out, it has no others. */
  readonly rest?: ValueType;
  readonly mayBeAbsent?: boolean;
  readonly mayBeNull?: boolean;
  /** For a field: what stands in when it is absent. */
  readonly default?: JsonValue;
  /** It may come from `Infinity` or `NaN` in the pipeline's source, which a port of kind `number` cannot pass. */
  readonly mayBeInfinite?: boolean;
  /** For a struct that holds a task's handle: the handle's prototype. */
  readonly prototype?: object;
}

export const NEVER: ValueType = { kind: "never" };
export const BOOLEAN: ValueType = { kind: "boolean" };
export const INTEGER: ValueType = { kind: "integer" };
export const NUMBER: ValueType = { kind: "number" };
export const STRING: ValueType = { kind: "string" };
export const STATUS: ValueType = { kind: "status" };
export const ANY: ValueType = { kind: "any", mayBeNull: true };

/** The key under which a JSON Schema holds a type's name. */
export const NAMED_KEY = "x-weft-type";

export function listType(item: ValueType): ValueType {
  return { kind: "list", item };
}

export function isNumeric({ kind }: ValueType): boolean {
  return kind === "integer" || kind === "number";
}

/** The fields of a struct that always has just those. */
export function fixedFields(type: ValueType): ReadonlyMap<string, ValueType> | undefined {
  const isThere = (field: ValueType): boolean => !field.mayBeAbsent || field.default !== undefined;
  const { fields, rest, mayBeAbsent, mayBeNull } = type;
  return fields && !rest && !mayBeAbsent && !mayBeNull && [...fields.values()].every(isThere)
    ? fields
    : undefined;
}

export function holdsArtifacts({ kind, item, fields }: ValueType): boolean {
  return kind === "artifact" || [...(item ? [item] : []), ...(fields?.values() ?? [])].some(holdsArtifacts);
}

/** The narrowest type that holds the values of both. */
export function unify(a: ValueType, b: ValueType): ValueType {
  if (a === b) return a;
  const flags = {
    mayBeAbsent: a.mayBeAbsent || b.mayBeAbsent || undefined,
    mayBeNull: a.mayBeNull || b.mayBeNull || undefined,
    mayBeInfinite: a.mayBeInfinite || b.mayBeInfinite || undefined,
  };
  if (a.kind === "never" || b.kind === "never") return { ...(a.kind === "never" ? b : a), ...flags };
  if (a.kind !== b.kind) return { kind: isNumeric(a) && isNumeric(b) ? "number" : "any", ...flags };
  const missing = (type: ValueType): ValueType => ({ ...(type.rest ?? NEVER), mayBeAbsent: true });
  const keys = new Set([...(a.fields?.keys() ?? []), ...(b.fields?.keys() ?? [])]);
  const field = (key: string): ValueType =>
    unify(a.fields?.get(key) ?? missing(a), b.fields?.get(key) ?? missing(b));
  return {
    kind: a.kind,
    ...flags,
    named: JSON.stringify(a.named) === JSON.stringify(b.named) ? a.named : undefined,
    item: a.item && b.item && unify(a.item, b.item),
    fields: a.kind === "struct" ? new Map([...keys].map((key) => [key, field(key)])) : undefined,
    rest: a.rest && b.rest ? unify(a.rest, b.rest) : (a.rest ?? b.rest),
    prototype: a.prototype === b.prototype ? a.prototype : undefined,
  };
}

export function isSameType(a: ValueType, b: ValueType): boolean {
  const key = (type: ValueType | undefined): unknown =>
    type && [
      type.kind,
      type.named,
      [type.mayBeAbsent, type.mayBeNull, type.mayBeInfinite].map(Boolean),
      key(type.item),
      key(type.rest),
      [...(type.fields ?? [])].map(([name, field]) => [name, key(field)]),
    ];
  return JSON.stringify(key(a)) === JSON.stringify(key(b));
}

/** A type as a message shows it. */
export function formatType(type: ValueType): string {
  const { kind, named, item, fields } = type;
  if (named) return named.name + (named.properties ? JSON.stringify(named.properties) : "");
  if (kind === "list") return item && item.kind !== "never" ? `list of ${formatType(item)}` : "list";
  if (kind === "never") return type.mayBeNull ? "null" : "undefined";
  if (!fields?.size) return kind;
  const parts = [...fields].map(
    ([key, field]) => `${key}${field.mayBeAbsent ? "?" : ""}: ${formatType(field)}`,
  );
  return `{ ${parts.join(", ")} }`;
}

export function typeOfPort({ type, isOptional }: { type: PortType; isOptional?: boolean }): ValueType {
  const mayBeAbsent = isOptional || undefined;
  if (type.kind === "artifact") {
    const one: ValueType = { kind: "artifact", named: type.named };
    return { ...(type.isList ? listType(one) : one), mayBeAbsent };
  }
  if (type.schema !== undefined) return { ...typeOfSchema(type.schema), named: type.named, mayBeAbsent };
  const open = type.kind === "list" ? listType(ANY) : type.kind === "struct" ? { rest: ANY } : {};
  return { ...(type.kind === "any" ? ANY : open), kind: type.kind, named: type.named, mayBeAbsent };
}

export function portOfType(type: ValueType): { type: PortType; isOptional?: boolean } {
  const isList = type.kind === "list" && type.item?.kind === "artifact";
  const { named } = isList && type.item ? type.item : type;
  const optional = type.mayBeAbsent ? { isOptional: true } : {};
  if (isList || type.kind === "artifact") {
    return { type: { kind: "artifact", ...(named && { named }), ...(isList && { isList }) }, ...optional };
  }
  const kind = type.kind === "never" || type.mayBeNull || type.mayBeInfinite ? "any" : type.kind;
  return { type: { kind, ...(named && { named }) }, ...optional };
}

interface Schema {
  readonly type?: string | string[];
  readonly anyOf?: JsonValue[];
  readonly oneOf?: JsonValue[];
  readonly items?: JsonValue;
  readonly prefixItems?: JsonValue[];
  readonly properties?: Record<string, JsonValue>;
  readonly required?: string[];
  readonly additionalProperties?: JsonValue;
  readonly default?: JsonValue;
  readonly [NAMED_KEY]?: NamedType;
}

export function typeOfSchema(json: JsonValue | undefined): ValueType {
  if (json === false) return NEVER;
  if (typeof json !== "object" || json === null) return ANY;
  const schema = json as Schema;
  const choices = Array.isArray(schema.type)
    ? schema.type.map((type) => ({ ...json, type }))
    : (schema.anyOf ?? schema.oneOf);
  const type = choices ? choices.map(typeOfSchema).reduce(unify, NEVER) : typeOfSingle(schema);
  return { ...type, named: schema[NAMED_KEY] ?? type.named };
}

function typeOfSingle(schema: Schema): ValueType {
  switch (schema.type) {
    case "null":
      return { kind: "never", mayBeNull: true };
    case "string":
    case "boolean":
    case "integer":
    case "number":
      return { kind: schema.type };
    case "array": {
      const items = [...(schema.prefixItems ?? []), schema.items ?? !schema.prefixItems];
      return listType(items.map(typeOfSchema).reduce(unify));
    }
    case "object": {
      const field = (key: string, json: JsonValue): ValueType => {
        const byDefault = (json as Schema).default;
        const mayBeAbsent = !schema.required?.includes(key) || byDefault !== undefined || undefined;
        return { ...typeOfSchema(json), mayBeAbsent, default: byDefault };
      };
      const fields = Object.entries(schema.properties ?? {}).map(
        ([key, json]) => [key, field(key, json)] as const,
      );
      const rest = schema.additionalProperties ?? !schema.properties;
      return {
        kind: "struct",
        fields: new Map(fields),
        rest: rest === false ? undefined : typeOfSchema(rest),
      };
    }
    default:
      return ANY;
  }
}
