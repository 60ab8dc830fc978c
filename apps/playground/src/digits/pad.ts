// A square to draw on, with a pointer or with the arrow keys.
import { colour } from "../elements.ts";
import { centred } from "./centre.ts";
import { SIDE } from "./sets.ts";

type Point = readonly [x: number, y: number];

/** Both are shares of the pad's side. */
const PEN_WIDTH = 0.075;
const KEY_STEP = 0.05;

const ARROWS: Partial<Record<string, Point>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

export class Pad {
  readonly #pen: CanvasRenderingContext2D;
  readonly #cursor: HTMLElement;
  readonly #onChange: () => void;
  #at: Point = [0.5, 0.2];
  #isDown = false;
  /** A digit that the visitor did not draw goes at their first stroke. */
  #isSample = false;

  /** `cursor` shows where the keys have put the pen. */
  constructor(canvas: HTMLCanvasElement, cursor: HTMLElement, onChange: () => void) {
    const pen = canvas.getContext("2d", { willReadFrequently: true });
    if (!pen) throw new Error("This browser cannot draw on a canvas.");
    const style = { strokeStyle: colour("ink"), lineWidth: PEN_WIDTH * canvas.width, lineCap: "round" };
    this.#pen = Object.assign(pen, style);
    this.#cursor = cursor;
    this.#onChange = onChange;

    const pointOf = ({ offsetX, offsetY }: PointerEvent): Point => [
      offsetX / canvas.clientWidth,
      offsetY / canvas.clientHeight,
    ];
    canvas.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      canvas.setPointerCapture(event.pointerId);
      this.#at = pointOf(event);
      this.#move(this.#at, true);
    });
    canvas.addEventListener("pointermove", (event) => {
      if (canvas.hasPointerCapture(event.pointerId)) this.#move(pointOf(event), true);
    });
    canvas.addEventListener("lostpointercapture", () => this.#move(this.#at, false));
    canvas.addEventListener("keydown", (event) => this.#press(event));
    this.#move(this.#at, false);
  }

  /** The drawing as the model takes it, unless the pad is blank. */
  get image(): Uint8Array | undefined {
    const side = this.#pen.canvas.width;
    const { data } = this.#pen.getImageData(0, 0, side, side);
    return centred(
      new Uint8Array(side * side).map((_, at) => data[4 * at + 3]),
      side,
    );
  }

  clear(): void {
    this.#isSample = false;
    this.#pen.clearRect(0, 0, this.#pen.canvas.width, this.#pen.canvas.height);
    this.#move(this.#at, false);
    this.#onChange();
  }

  /** Replaces the drawing with one of MNIST's. */
  show(image: Uint8Array): void {
    const small = new OffscreenCanvas(SIDE, SIDE);
    const pen = small.getContext("2d");
    if (!pen) return;
    pen.fillStyle = colour("ink");
    image.forEach((ink, at) => {
      pen.globalAlpha = ink / 255;
      pen.fillRect(at % SIDE, Math.floor(at / SIDE), 1, 1);
    });
    this.clear();
    this.#isSample = true;
    this.#pen.drawImage(small, 0, 0, this.#pen.canvas.width, this.#pen.canvas.height);
    this.#onChange();
  }

  #press(event: KeyboardEvent): void {
    const arrow = ARROWS[event.key];
    const moved = (axis: 0 | 1): number =>
      Math.min(1, Math.max(0, this.#at[axis] + KEY_STEP * (arrow?.[axis] ?? 0)));
    if (arrow) this.#move([moved(0), moved(1)], this.#isDown);
    else if (event.key === " ") this.#move(this.#at, !this.#isDown);
    else if (event.key === "Backspace" || event.key === "Delete") this.clear();
    else return;
    event.preventDefault();
  }

  #move(to: Point, isDown: boolean): void {
    if (isDown && this.#isSample) this.clear();
    const [from, side] = [this.#at, this.#pen.canvas.width];
    [this.#at, this.#isDown] = [to, isDown];
    Object.assign(this.#cursor.style, { left: `${100 * to[0]}%`, top: `${100 * to[1]}%` });
    this.#cursor.classList.toggle("down", isDown);
    if (!isDown) return;
    this.#pen.beginPath();
    this.#pen.moveTo(from[0] * side, from[1] * side);
    // A line of no length would leave no dot.
    this.#pen.lineTo(to[0] * side + 0.01, to[1] * side);
    this.#pen.stroke();
    this.#onChange();
  }
}
