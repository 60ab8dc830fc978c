// Logs and throws that happen at each call of the compiled function.
import { describe, type HostArray, journal, messageOf, Text, Unsettled } from "@weft/core/internal";
import { context, openBlock } from "../runtime/block.ts";
import { limits } from "../runtime/capabilities.ts";
import { emitEffect } from "../runtime/index.ts";
import {
  type Filling,
  type Purpose,
  type Template,
  TemplateBuilder,
  type Templated,
} from "../runtime/template.ts";
import { onHost, TensorObject, wrap } from "../runtime/tensor.ts";

/** A traced number that is being turned into text, as by `toFixed`. */
export class Formatted extends Unsettled implements Templated {
  readonly tensor: TensorObject;
  readonly #format: (value: number) => string;

  constructor(tensor: TensorObject, format: (value: number) => string) {
    super();
    this.tensor = tensor;
    this.#format = format;
  }

  settle(): unknown {
    return new Text(["", ""], [this.tensor]);
  }

  toTemplate(builder: TemplateBuilder, _purpose: Purpose): Template {
    const value = builder.of(this.tensor, "state");
    return (filling) => this.#format(Number(value(filling)));
  }
}

function fillingOf(arrays: readonly HostArray[]): Filling {
  return { values: arrays.map(onHost), given: [] };
}

/** What a saved graph keeps of an effect: the text around the values, which are the builder's first holes. */
function outline(parts: readonly unknown[], builder: TemplateBuilder): string[] {
  const template = [""];
  const add = (part: unknown): void => {
    if (part instanceof Text) {
      part.strings.forEach((text, at) => [text, ...part.values.slice(at, at + 1)].forEach(add));
    } else if (part instanceof Formatted) add(part.tensor);
    else if (part instanceof TensorObject) {
      builder.hole(part, { isPrivate: true });
      template.push("");
    } else template[template.length - 1] += typeof part === "string" ? part : describe(part);
  };
  parts.forEach(add);
  return template;
}

/** Calls `write` with these values: at once, or during a trace at each call, when scalars arrive as numbers. */
export function log(
  args: readonly unknown[],
  write = (values: unknown[]): void => console.log(...values),
): void {
  if (!context.block) return write([...args]);
  const builder = new TemplateBuilder();
  const template = outline(
    args.flatMap((arg, at) => (at === 0 ? [arg] : [" ", arg])),
    builder,
  );
  const shown = args.map((arg) => builder.of(arg, "shown"));
  const handler = (arrays: readonly HostArray[]): void => {
    const filling = fillingOf(arrays);
    journal.suspend(() => write(shown.map((arg) => arg(filling))));
  };
  emitEffect({ op: "print", template, handler }, builder.tensors.map(wrap));
}

/** Throws `error` when the open block runs. State is left as the function has changed it up to there. */
export function stageThrow(error: unknown): void {
  const builder = new TemplateBuilder();
  const template = outline(
    [error instanceof Error ? (Text.messageOf(error) ?? messageOf(error)) : error],
    builder,
  );
  const thrown = builder.of(error, "shown");
  // On an asynchronous backend the call has long returned when it throws, so the state would travel for nothing.
  const state = limits.isAsynchronous ? undefined : openBlock().trace.session.pendingState?.();
  const changed = state?.tensors ?? [];
  const shapes = changed.map(({ shape }) => shape.length);
  const count = builder.tensors.length;
  const commit = state?.commit;
  const handler = (arrays: readonly HostArray[]): never => {
    const filling = fillingOf(arrays);
    const values = filling.values.slice(count);
    // Under vmap there may be a value for each example, and no one state to keep.
    if (values.every(({ shape }, at) => shape.length === shapes[at])) commit?.(values);
    throw thrown(filling);
  };
  const errorName = error instanceof Error ? error.name : "Error";
  emitEffect({ op: "fail", errorName, template, handler }, [...builder.tensors, ...changed].map(wrap));
}
