// The second half of the page: starts a worker for each training run, and shows its news.
import { find, showStatus } from "../elements.ts";
import { LossCurve } from "./loss-curve.ts";
import type { News, Plan, Request } from "./messages.ts";
import { Reading } from "./reading.ts";
import { DIGIT_SETS } from "./sets.ts";

const FIGURES = ["steps", "loss", "speed", "accuracy"] as const;

const whole = (value: number): string => Math.round(value).toLocaleString("en");

export function setUpDigits(): void {
  const form = find("plan", HTMLFormElement);
  const button = find("train", HTMLButtonElement);
  const status = find("train-status", HTMLElement);
  const problem = find("train-problem", HTMLElement);
  const earlier = find("earlier-run", HTMLElement);
  const curve = new LossCurve(find("curve", HTMLCanvasElement));
  const reading = new Reading();
  let worker: Worker | undefined;
  let phase: "idle" | "starting" | "training" = "idle";

  const send = (request: Request): void => worker?.postMessage(request);
  const setFigure = (name: (typeof FIGURES)[number], text: string): void => {
    find(name, HTMLElement).textContent = text;
  };

  function setPhase(next: typeof phase): void {
    phase = next;
    button.textContent = phase === "idle" ? "Train" : "Stop";
  }

  function discard(): void {
    if (worker) worker.onmessage = worker.onerror = null;
    worker?.terminate();
    reading.connect(undefined);
    setPhase("idle");
  }

  function fail(message: string): void {
    discard();
    showStatus(status, "Failed", "bad");
    problem.textContent = message;
  }

  function receive(news: News, plan: Plan): void {
    switch (news.kind) {
      case "status":
        return showStatus(status, news.text, "busy");
      case "losses": {
        const { steps, loss } = curve.add(news.losses);
        setFigure("steps", `${whole(steps)} / ${whole(plan.steps)}`);
        setFigure("loss", loss.toFixed(3));
        if (news.digitsPerSecond !== undefined) setFigure("speed", whole(news.digitsPerSecond));
        if (phase === "training") return reading.refresh();
        setPhase("training");
        return reading.connect((image) => send({ kind: "classify", image }));
      }
      case "trained":
        setPhase("idle");
        return showStatus(status, "Testing", "busy");
      case "tested":
        setFigure("accuracy", `${(100 * news.accuracy).toFixed(1)}%`);
        return showStatus(status, "Done", "good");
      case "classified":
        return reading.receive(news.probabilities);
      case "failed":
        return fail(news.message);
    }
  }

  function start(plan: Plan): void {
    discard();
    setPhase("starting");
    showStatus(status, "Starting", "busy");
    problem.textContent = "";
    for (const name of FIGURES) setFigure(name, "–");
    curve.begin(plan);
    earlier.hidden = !curve.earlier;
    earlier.textContent = `the run before, on ${curve.earlier?.backend}`;
    worker = new Worker(new URL("./worker.ts", import.meta.url), { type: "module" });
    worker.onmessage = ({ data }: MessageEvent<News>) => receive(data, plan);
    worker.onerror = () => fail("The trainer did not load. Check the connection, and try again.");
    send({ kind: "train", plan, page: document.baseURI });
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (phase === "idle") start(planIn(form));
    // A model that has begun to learn is kept, and tested.
    else if (phase === "training") send({ kind: "stop" });
    else {
      discard();
      showStatus(status, "Stopped", "idle");
    }
  });
}

function planIn(form: HTMLFormElement): Plan {
  const { backend, batch, epochs } = Object.fromEntries(new FormData(form));
  const batchSize = Number(batch);
  const steps = Math.floor((Number(epochs) * DIGIT_SETS.training.count) / batchSize);
  return { backend: backend === "webgpu" ? "webgpu" : "cpu", batchSize, steps };
}
