// Trains one model, off the page's thread. It works in short bursts, and between them answers the page.
import { messageOf } from "@weft/core";
import { useBackend } from "@weft/sdk";
import { type Digits, download } from "./download.ts";
import { type Learner, makeLearner } from "./learner.ts";
import type { News, Plan, Request } from "./messages.ts";
import { DIGIT_SETS, PIXELS } from "./sets.ts";

/** Each burst ends with a wait for its losses, which a GPU should not have to make after every step. */
const BURST_MILLISECONDS = 50;
const TEST_BATCH = 100;

const tell = (news: News): void => postMessage(news);
const hearPage = (): Promise<void> => new Promise((resolve) => setTimeout(resolve));

let learner: Learner | undefined;
let isStopped = false;

async function run(plan: Plan, page: string): Promise<void> {
  tell({ kind: "status", text: "Loading the digits" });
  const [training, test] = await Promise.all([
    download(DIGIT_SETS.training, page),
    download(DIGIT_SETS.test, page),
  ]);
  // The first weights are drawn here and move with the first step, which spares a GPU a shader for each layer.
  await useBackend("cpu");
  const made = makeLearner(training, plan);
  const device = plan.backend === "cpu" ? "cpu" : await startWebGpu();
  tell({ kind: "status", text: `Compiling for ${device}` });
  learner = made;
  await train(made, plan, device);
  tell({ kind: "trained" });
  tell({ kind: "tested", accuracy: await accuracyOn(test, made) });
}

/** Gives its name. */
async function startWebGpu(): Promise<string> {
  tell({ kind: "status", text: "Starting WebGPU" });
  const { gpuInfo } = await import("@weft/backend-webgpu");
  await useBackend("webgpu");
  return `WebGPU (${gpuInfo().adapter})`;
}

async function train({ step }: Learner, { steps, batchSize }: Plan, device: string): Promise<void> {
  tell({ kind: "losses", losses: [...(await step(0).data())] });
  tell({ kind: "status", text: `Training on ${device}` });
  const started = performance.now();
  for (let done = 1, burst = 1; done < steps && !isStopped;) {
    const before = performance.now();
    const pending = Array.from({ length: Math.min(burst, steps - done) }, (_, at) => step(done + at));
    const losses = await Promise.all(pending.map(async (loss) => (await loss.data())[0]));
    done += losses.length;
    const now = performance.now();
    burst = Math.min(2 * burst, Math.ceil((burst * BURST_MILLISECONDS) / (now - before)));
    tell({ kind: "losses", losses, digitsPerSecond: (1000 * (done - 1) * batchSize) / (now - started) });
    await hearPage();
  }
}

async function accuracyOn({ images, labels }: Digits, { read }: Learner): Promise<number> {
  let right = 0;
  for (let start = 0; start < labels.length; start += TEST_BATCH) {
    const guesses = await read(images.subarray(start * PIXELS, (start + TEST_BATCH) * PIXELS));
    right += guesses.filter((guess, at) => guess === labels[start + at]).length;
    await hearPage();
  }
  return right / labels.length;
}

async function answer(request: Request): Promise<void> {
  if (request.kind === "train") await run(request.plan, request.page);
  else if (request.kind === "stop") isStopped = true;
  else if (learner) tell({ kind: "classified", probabilities: await learner.probabilities(request.image) });
}

onmessage = ({ data }: MessageEvent<Request>) => {
  answer(data).catch((error: unknown) => tell({ kind: "failed", message: messageOf(error) }));
};
