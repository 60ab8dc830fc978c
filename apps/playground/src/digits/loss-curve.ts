// The loss against the digits seen, on a logarithmic scale. The run before stays behind it, for comparison.
import { colour } from "../elements.ts";
import type { Plan } from "./messages.ts";

const MARGIN = { left: 40, right: 20, top: 12, bottom: 26 };
const RANGE = { least: 0.005, most: 4 };
const GRID = [0.01, 0.03, 0.1, 0.3, 1, 3];

/** How much of a smoothed loss is the one before it. */
const SMOOTHING = 0.9;

interface Run {
  readonly plan: Plan;
  readonly losses: number[];
}

export class LossCurve {
  readonly #canvas: HTMLCanvasElement;
  #run: Run | undefined;
  #before: Run | undefined;

  constructor(canvas: HTMLCanvasElement) {
    this.#canvas = canvas;
    new ResizeObserver(() => this.#draw()).observe(canvas);
  }

  /** The plan of the run that is drawn behind. */
  get earlier(): Plan | undefined {
    return this.#before?.plan;
  }

  begin(plan: Plan): void {
    if (this.#run?.losses.length) this.#before = this.#run;
    this.#run = { plan, losses: [] };
    this.#draw();
  }

  /** Gives the number of steps so far, and the smoothed loss. */
  add(losses: readonly number[]): { steps: number; loss: number } {
    const all = this.#run?.losses ?? [];
    all.push(...losses);
    this.#draw();
    return { steps: all.length, loss: smoothed(all)[all.length - 1] };
  }

  #draw(): void {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    Object.assign(this.#canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = this.#canvas.getContext("2d");
    if (!pen) return;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const total = this.#run ? this.#run.plan.steps * this.#run.plan.batchSize : 1;
    const x = (seen: number): number => MARGIN.left + (seen / total) * (width - MARGIN.left - MARGIN.right);
    const y = (loss: number): number => {
      const depth = Math.log(RANGE.most / loss) / Math.log(RANGE.most / RANGE.least);
      return MARGIN.top + Math.min(1, Math.max(0, depth)) * (height - MARGIN.top - MARGIN.bottom);
    };
    const stroke = (
      points: readonly (readonly [number, number])[],
      name: string,
      lineWidth: number,
    ): void => {
      Object.assign(pen, { strokeStyle: colour(name), lineWidth, lineJoin: "round" });
      pen.beginPath();
      for (const [seen, loss] of points) if (seen <= total) pen.lineTo(x(seen), y(loss));
      pen.stroke();
    };
    const plot = ({ batchSize }: Plan, losses: number[], name: string, lineWidth: number): void =>
      stroke(
        losses.map((loss, at) => [(at + 1) * batchSize, loss]),
        name,
        lineWidth,
      );

    Object.assign(pen, {
      font: "12px system-ui, sans-serif",
      fillStyle: colour("faint"),
      textBaseline: "middle",
    });
    pen.textAlign = "right";
    for (const loss of GRID) {
      stroke(
        [0, total].map((seen) => [seen, loss]),
        "rule",
        1,
      );
      pen.fillText(String(loss), MARGIN.left - 8, y(loss));
    }
    pen.textAlign = "center";
    if (!this.#run) {
      pen.font = "14px system-ui, sans-serif";
      pen.fillText("Press Train to see the loss fall.", x(0.5), y(0.17));
      return;
    }
    for (const share of [0, 0.25, 0.5, 0.75, 1])
      pen.fillText(
        share === 0 ? "0" : `${Math.round((share * total) / 1000)}k`,
        x(share * total),
        height - 10,
      );
    plot(this.#run.plan, this.#run.losses, "indigo-pale", 1);
    if (this.#before) plot(this.#before.plan, smoothed(this.#before.losses), "ochre", 1.5);
    plot(this.#run.plan, smoothed(this.#run.losses), "indigo", 2);
  }
}

function smoothed(losses: readonly number[]): number[] {
  let average = 0;
  return losses.map((loss, at) => {
    average = SMOOTHING * average + (1 - SMOOTHING) * loss;
    return average / (1 - SMOOTHING ** (at + 1));
  });
}
