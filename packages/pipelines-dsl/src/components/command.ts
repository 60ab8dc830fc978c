// A container's command line, as users write it.
import { ArgumentError } from "@weft/core";
import {
  type CommandPart,
  type ComponentSpec,
  type InputSpec,
  own,
  parameterText,
} from "@weft/core/internal/pipeline";

/**
 * A word of a command line. `input` is a parameter's value or an artifact's path, and `output` is the path to
 * write to. Each arrives as one whole word, so give it to a shell as an argument, and never inside its script.
 */
export type Word<Input extends string = string, Output extends string = string> =
  | string
  | { readonly input: Input }
  | { readonly output: Output }
  | { readonly concat: readonly Word<Input, Output>[] }
  | {
      readonly ifPresent: Input;
      readonly then: readonly Word<Input, Output>[];
      readonly else?: readonly Word<Input, Output>[];
    };

type Signature = Pick<ComponentSpec, "name" | "inputs" | "outputs">;

export function partsOfCommand(words: readonly Word[], component: Signature): CommandPart[] {
  if (!Array.isArray(words)) throw badWord(words, component);
  return words.map((word: Word): CommandPart => {
    if (typeof word === "string") return word;
    const keys = Object.keys(Object(word) as object)
      .filter((key) => key !== "else")
      .sort()
      .join();
    if (keys === "concat" && "concat" in word)
      return { kind: "concat", parts: partsOfCommand(word.concat, component) };
    if (keys === "ifPresent,then" && "ifPresent" in word) {
      portOf("inputs", word.ifPresent, component);
      const otherwise = word.else && { else: partsOfCommand(word.else, component) };
      return {
        kind: "if-present",
        name: word.ifPresent,
        then: partsOfCommand(word.then, component),
        ...otherwise,
      };
    }
    if (keys === "input" && "input" in word) {
      const { type } = portOf("inputs", word.input, component);
      if (type.kind !== "artifact") return { kind: "input-value", name: word.input };
      return { kind: "input-artifact", name: word.input, field: type.isList ? "json" : "path" };
    }
    if (keys !== "output" || !("output" in word)) throw badWord(word, component);
    const isArtifact = portOf("outputs", word.output, component).type.kind === "artifact";
    return isArtifact
      ? { kind: "output-artifact", name: word.output, field: "path" }
      : { kind: "output-file", name: word.output };
  });
}

/** A command gets text, so to a target an input of any type is a string. */
export function commandInput(input: InputSpec): InputSpec {
  if (input.type.kind !== "any") return input;
  return {
    ...input,
    type: { kind: "string" },
    default: input.default === undefined ? undefined : parameterText(input.default),
  };
}

function portOf(
  side: "inputs" | "outputs",
  name: string,
  component: Signature,
): Signature["outputs"][string] {
  const port = own(component[side], name);
  if (port) return port;
  throw new ArgumentError(
    `The command of ${component.name} names "${name}", which is not one of its ${side}.`,
    {
      fix: `Its ${side} are: ${Object.keys(component[side]).join(", ") || "none"}.`,
    },
  );
}

function badWord(word: unknown, { name }: Signature): Error {
  return new ArgumentError(`The command of ${name} has ${JSON.stringify(word)} in it, which is no word.`, {
    fix: "Use an array of strings, { input }, { output }, { concat } and { ifPresent, then, else }.",
  });
}
