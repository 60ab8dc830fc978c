// The ops on text: case, templates and tokens.
import { ArgumentError, ShapeError } from "@weft/core";
import { knows } from "@weft/registry";
import { isTensor, tensor, type Tensor } from "@weft/tensor";
import { readBoolean, readOneOf, readString, readWhole, refusal } from "../arguments.ts";
import { below } from "../draws.ts";
import { asText, asTexts, mapTexts, valueAt } from "../example.ts";
import { defineOp, defineKeyedOp } from "../op.ts";
import { type Tokenizer, tokenizer } from "../tokenizers.ts";

/** As TensorFlow does by default, it changes only A to Z. */
function lowerAscii(text: string): string {
  return text.replace(/[A-Z]+/g, (capitals) => capitals.toLowerCase());
}

defineKeyedOp("lower", { params: "*, encoding=''", inkey: "text", outkey: "text" }, ({ encoding }) => {
  const isUnicode = readOneOf("encoding", encoding, ["", "utf-8"]) === "utf-8";
  return (value: unknown) => mapTexts(value, (text) => (isUnicode ? text.toLowerCase() : lowerAscii(text)));
});

defineOp("strfmt", "template, outkey='text'", (args) => {
  const [parts, outkey] = [
    parseTemplate(readString("template", args.template)),
    readString("outkey", args.outkey),
  ];
  return async (example) => {
    const values = parts.map(async (part) => {
      const value = typeof part === "string" ? part : valueAt(example, part.key);
      return isTensor(value) ? show(value) : value;
    });
    return { ...example, [outkey]: joined(await Promise.all(values)) };
  };
});

function parseTemplate(template: string): (string | { key: string })[] {
  return Array.from(template.matchAll(/\{\{|\}\}|\{([^{}]*)\}|[^{}]+|[{}]/g), ([whole, key]) => {
    if (whole === "{{" || whole === "}}") return whole[0];
    if (!/[{}]/.test(whole)) return whole;
    if (key && !/[:!]/.test(key)) return { key };
    throw new ArgumentError(`the template cannot have ${JSON.stringify(whole)} in it.`, {
      fix: "Write {key}, with no format after the key, and {{ or }} for a brace.",
    });
  });
}

/** Lists of texts are joined entry by entry, and a single text goes with each entry. */
function joined(parts: readonly unknown[]): unknown {
  const lengths = [...new Set(parts.flatMap((part) => (Array.isArray(part) ? [part.length] : [])))];
  if (lengths.length === 0) return parts.map(asText).join("");
  if (lengths.length > 1) {
    throw new ShapeError(`the template's lists have the lengths ${lengths.join(" and ")}.`, {
      fix: "Give them one length, or use choice first.",
    });
  }
  return Array.from({ length: lengths[0] }, (_, at) =>
    joined(parts.map((part): unknown => (Array.isArray(part) ? part[at] : part))),
  );
}

/** As TensorFlow prints it: `[[1 2]\n [3 4]]`, and floats to six digits. */
async function show(value: Tensor): Promise<string> {
  const [{ shape }, data] = [value, await value.data()];
  let next = 0;
  const write = (axis: number): string => {
    if (axis === shape.length)
      return value.dtype === "float32" ? sixDigits(data[next++]) : String(data[next++]);
    const gap = "\n".repeat(shape.length - axis - 1) + " ".repeat(axis === shape.length - 1 ? 1 : axis + 1);
    return `[${Array.from({ length: shape[axis] }, () => write(axis + 1)).join(gap)}]`;
  };
  return write(0);
}

/** It takes nine if six would read back as another number. */
function sixDigits(number: number): string {
  const short = Number(number.toPrecision(6));
  return String(Math.fround(short) === number ? short : Number(number.toPrecision(9)));
}

const TOKENIZE =
  "max_len, eos, model='c4_en', lower=True, sample_if_multi=True, pad_value='<pad>', add_bos=False";

defineKeyedOp("tokenize", { params: TOKENIZE, inkey: null, outkey: "labels" }, (args) => {
  const [length, eos] = [
    readWhole("max_len", args.max_len),
    readOneOf("eos", args.eos, ["none", "yes", "sticky"]),
  ];
  const [lower, samples, addsBos] = ["lower", "sample_if_multi", "add_bos"].map((role) =>
    readBoolean(role, args[role]),
  );
  const model = modelNamed(readString("model", args.model));
  const padding = paddingToken(args.pad_value, model);
  const encode = (text: string): Int32Array => {
    const body = model.encode(lower ? lowerAscii(text) : text).slice(0, length);
    const tokens = [
      ...(addsBos ? [model.bosToken] : []),
      ...body,
      ...(eos === "none" ? [] : [model.eosToken]),
    ];
    const row = new Int32Array(length).fill(padding);
    row.set(tokens.slice(0, length));
    if (eos === "sticky" && tokens.length > length) row[length - 1] = model.eosToken;
    return row;
  };
  return (given: unknown, { random }) => {
    const value = asTexts(given);
    const texts: unknown =
      samples && Array.isArray(value) ? (value[below(value.length, random)] ?? "") : value;
    if (Array.isArray(texts) && texts.length === 0) return tensor(new Int32Array(0), { shape: [0, length] });
    return tensor(mapTexts(texts, encode) as Int32Array);
  };
});

function modelNamed(model: string): Tokenizer {
  const isPath = /^[^(]*[/\\]/.test(model);
  if (!isPath && knows(model, { prefix: "tokenizers." })) return tokenizer(model);
  throw new ArgumentError(`there is no tokenizer ${JSON.stringify(model)}.`, {
    fix: `Give model="bytes" or model="chars", or register one under "tokenizers.". SentencePiece models are not read.`,
  });
}

function paddingToken(given: unknown, model: Tokenizer): number {
  if (typeof given !== "string") return readWhole("pad_value", given, -(2 ** 31));
  const special = new Map([
    ["<pad>", model.padToken],
    ["</s>", model.eosToken],
    ["<s>", model.bosToken],
  ]).get(given);
  const tokens = special === undefined ? model.encode(given) : [special];
  if (tokens.length === 1) return tokens[0];
  throw refusal("pad_value", given, 'a number, "<pad>", "</s>", "<s>" or the text of one token');
}
