// The loss so far, small enough for a checkpoint, and as a plot in plain text.

/** The sums of the loss over runs of `width` steps. The last run may be shorter. */
export interface History {
  steps: number;
  width: number;
  sums: number[];
}

const COLUMNS = 64;
const ROWS = 8;

export const emptyHistory = (): History => ({ steps: 0, width: 1, sums: [] });

export function isHistory(value: unknown): value is History {
  const { steps = NaN, width = NaN, sums } = Object(value) as Partial<History>;
  const hasSums = Array.isArray(sums) && sums.length <= COLUMNS && sums.every(Number.isFinite);
  return hasSums && Number.isInteger(steps) && sums.length === Math.ceil(steps / width);
}

export function record(history: History, loss: number): void {
  if (history.steps === history.width * COLUMNS) {
    history.sums = history.sums.flatMap((sum, at, sums) => (at % 2 === 0 ? sum + sums[at + 1] : []));
    history.width *= 2;
  }
  const at = Math.floor(history.steps++ / history.width);
  history.sums[at] = (history.sums.at(at) ?? 0) + loss;
}

export function plot({ steps, width, sums }: History): string {
  const means = sums.map((sum, at) => sum / Math.min(width, steps - at * width));
  const [least, most] = [Math.min(...means), Math.max(...means)];
  // Two marks to a line of text.
  const levels = means.map((mean) => Math.round(((mean - least) / (most - least || 1)) * (2 * ROWS - 1)));
  const lines = Array.from({ length: ROWS }, (_, row) => {
    const label = row === 0 ? least.toPrecision(3) : row === ROWS - 1 ? most.toPrecision(3) : "";
    const marks = levels.map((level) => (level === 2 * row ? "." : level === 2 * row + 1 ? "'" : " "));
    return `${label.padStart(9)} |${marks.join("").trimEnd()}`;
  });
  return [...lines.reverse(), `${"loss".padStart(9)} +${"-".repeat(means.length)} step ${steps}`].join("\n");
}
