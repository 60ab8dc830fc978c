// A library may be published as the converter leaves it, and must then run on a later runtime.
import { writeFile } from "node:fs/promises";
import { transform } from "@weft/autograph/transform";

const LIBRARY = `"use graph";
export const tally = { calls: 0 };

class Walker {
  steps = [];
  walk(n) {
    while (n !== 1) {
      this.steps.push(n);
      n = n % 2 === 0 ? n / 2 : 3 * n + 1;
    }
    return this.steps.length;
  }
}

export function survey(xs, { limit = 10 } = {}) {
  tally.calls++;
  let total = 0;
  for (const x of xs) {
    if (x < 0) throw new RangeError(\`\${x} is negative\`);
    if (x > limit && total) break;
    try {
      switch (x) {
        case 2:
          continue;
        default:
          total += Math.abs(-x);
      }
    } finally {
      total += 100;
    }
  }
  return [total, new Walker().walk(xs?.[0] ?? 1)];
}
`;

export async function writeConvertedCode(path: string): Promise<void> {
  const { code } = transform(LIBRARY, { filename: "library.js" });
  // Under node_modules it would not be converted again.
  await writeFile(path, `/* eslint-disable */\n"use no graph";\n${code}\n`);
}
