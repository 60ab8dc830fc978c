// Runs tfjs-core's op specs, and prints those that fail and the totals.
import "@weft/sdk";
import { program } from "commander";
import { declareSpecs } from "./bundle.ts";
import { runSpecs } from "./jasmine.ts";

const { backend, grep, json } = program
  .description("Runs the op specs of tfjs-core. WEFT_BACKEND names the Weft backend under them.")
  .option("--backend <name>", "the TensorFlow.js backend: weft or cpu", "weft")
  .option("--grep <pattern>", "only the specs whose names match", "")
  .option("--json", "print every outcome, as one line of JSON")
  .parse()
  .opts<{ backend: string; grep: string; json?: true }>();

const outcomes = await runSpecs(() => declareSpecs(backend), new RegExp(grep));
const failed = outcomes.filter(({ status }) => status === "failed");
if (json) console.log(JSON.stringify(outcomes));
else {
  for (const { name, failure } of failed)
    console.log(`${name}\n    ${failure?.split("\n")[0].slice(0, 200)}`);
  const passed = outcomes.filter(({ status }) => status === "passed");
  console.log(`${passed.length} of ${outcomes.length} specs passed, and ${failed.length} failed.`);
}
process.exitCode = failed.length > 0 || outcomes.length === 0 ? 1 : 0;
