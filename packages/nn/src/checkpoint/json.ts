const MAX_NESTING = 128;

/** As `JSON.parse`, but it first refuses deep nesting, which takes fifty times its text in memory. */
export function parseShallowJson(text: string, reviver?: (key: string, value: unknown) => unknown): unknown {
  let depth = 0;
  let inString = false;
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === '"') inString = !inString;
    else if (inString) at += character === "\\" ? 1 : 0;
    else if (character === "]" || character === "}") depth--;
    else if ((character === "[" || character === "{") && ++depth > MAX_NESTING) {
      throw new SyntaxError(`JSON is nested more than ${MAX_NESTING} deep.`);
    }
  }
  return JSON.parse(text, reviver);
}
