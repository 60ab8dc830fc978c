// TensorFlow's resize methods, as tables: which input pixels each output pixel blends along one axis, and how.
// A uint8 result is truncated, so the last bit of a weight can change it. Each step therefore rounds to float32
// where TensorFlow's does, and the axes are blended in its order.
const f = Math.fround;

/** `count` positions and weights for each output pixel. Spare taps have the weight 0. */
export interface Taps {
  readonly count: number;
  readonly positions: Int32Array;
  readonly weights: Float32Array;
}

export function outputCount({ count, positions }: Taps): number {
  return positions.length / count;
}

const NO_WEIGHTS = new Float32Array(0);

/** Each output is the input at its position. */
export function copying(positions: Int32Array): Taps {
  return { count: 1, positions, weights: NO_WEIGHTS };
}

/** 0, 1, 2 and so on, for all pictures to share. */
let numbers = new Int32Array(0);

/** Each output is the input at its own place. */
export function counting(size: number): Taps {
  if (numbers.length < size) numbers = new Int32Array(size).map((_, at) => at);
  return copying(numbers.subarray(0, size));
}

/** How taps are put together. There are few of these, and each has one compiled kernel for each dtype. */
export interface Blend {
  /**
   * With `lerp`, the first tap moves towards the second by the second's weight. `sum` rounds each product and each
   * partial sum, and `fused` only the sums.
   */
  readonly rule: "lerp" | "sum" | "fused";
  readonly firstAxis: 0 | 1;
  /** How many taps the compiled kernel has. */
  readonly kernelTaps: number;
}

export interface Filter {
  readonly blend: Blend;
  taps(from: number, to: number): Taps;
  /** What the blended value is multiplied by, given the old and new sizes. */
  gain?(from: readonly number[], to: readonly number[]): number;
}

/** Takes halves to the even number. */
export function roundEven(x: number): number {
  const rounded = Math.round(x);
  return rounded - x === 0.5 && rounded % 2 !== 0 ? rounded - 1 : rounded;
}

/** `span` gives an output pixel's first and last input, and `weigh` the weight of one. Edges repeat. */
function tabulate(
  from: number,
  to: number,
  span: (at: number) => readonly [first: number, last: number],
  weigh: (at: number, source: number) => number,
): Taps {
  const spans: (readonly [number, number])[] = [];
  let count = 1;
  for (let at = 0; at < to; at++) {
    spans.push(span(at));
    count = Math.max(count, spans[at][1] - spans[at][0] + 1);
  }
  const [positions, weights] = [new Int32Array(to * count), new Float32Array(to * count)];
  spans.forEach(([first, last], at) => {
    for (let tap = 0; tap < count; tap++) {
      positions[at * count + tap] = Math.max(0, Math.min(first + tap, last, from - 1));
      if (first + tap <= last) weights[at * count + tap] = weigh(at, first + tap);
    }
  });
  return { count, positions, weights };
}

function normalised(taps: Taps): Taps {
  const { count, weights } = taps;
  for (let first = 0; first < weights.length; first += count) {
    let total = 0;
    for (let tap = 0; tap < count; tap++) total = f(total + weights[first + tap]);
    for (let tap = 0; tap < count; tap++) weights[first + tap] *= f(1 / total);
  }
  return taps;
}

/** Where an output pixel's centre lies, with input pixels' centres at the whole numbers. */
function centreOf(at: number, from: number, to: number): number {
  return f(f((at + 0.5) * f(from / to)) - 0.5);
}

export function nearestPositions(from: number, to: number): Int32Array {
  return new Int32Array(to).map((_, at) => Math.min(Math.floor(f((at + 0.5) * f(from / to))), from - 1));
}

const BILINEAR: Filter = {
  blend: { rule: "lerp", firstAxis: 1, kernelTaps: 2 },
  taps(from, to) {
    const [positions, weights] = [new Int32Array(2 * to), new Float32Array(2 * to)];
    for (let at = 0; at < to; at++) {
      const centre = centreOf(at, from, to);
      positions[2 * at] = Math.max(Math.floor(centre), 0);
      positions[2 * at + 1] = Math.min(Math.ceil(centre), from - 1);
      weights[2 * at + 1] = centre - Math.floor(centre);
    }
    return { count: 2, positions, weights };
  },
};

const AREA: Filter = {
  blend: { rule: "fused", firstAxis: 1, kernelTaps: 4 },
  gain: (from, to) => 1 / f(f(from[0] / to[0]) * f(from[1] / to[1])),
  taps(from, to) {
    const scale = f(from / to);
    const edge = (at: number): number => f(at * scale);
    const overlap = (at: number, source: number): number => {
      const [start, end] = [edge(at), edge(at + 1)];
      return source < start && source + 1 > end ? scale : Math.min(source + 1, end) - Math.max(source, start);
    };
    return tabulate(from, to, (at) => [Math.floor(edge(at)), Math.ceil(edge(at + 1)) - 1], overlap);
  },
};

function keysCubic(x: number): number {
  if (x >= 2) return 0;
  return x < 1 ? f(f(f(f(1.5 * x) - 2.5) * x) * x) + 1 : f(f(f(f(2.5 - 0.5 * x) * x) - 4) * x) + 2;
}

/** TensorFlow reads these weights from a table, so a centre moves to the nearest of its steps. */
const CUBIC_STEPS = 1024;

const BICUBIC: Filter = {
  blend: { rule: "sum", firstAxis: 0, kernelTaps: 4 },
  taps(from, to) {
    const below = (at: number): number => Math.floor(centreOf(at, from, to));
    const weigh = (at: number, source: number): number => {
      const fraction = roundEven(f(centreOf(at, from, to) - below(at)) * CUBIC_STEPS) / CUBIC_STEPS;
      return source < 0 || source >= from ? 0 : keysCubic(Math.abs(source - below(at) - fraction));
    };
    return normalised(tabulate(from, to, (at) => [below(at) - 1, below(at) + 2], weigh));
  },
};

interface Kernel {
  readonly radius: number;
  weight(distance: number): number;
}

function lanczos(radius: number): Kernel {
  const sinc = (x: number): number => Math.sin(Math.PI * x) / (Math.PI * x);
  return { radius, weight: (x) => (x > radius ? 0 : x <= 1e-3 ? 1 : sinc(x) * sinc(x / radius)) };
}

function mitchellCubic(x: number): number {
  if (x >= 2) return 0;
  return x < 1 ? ((7 / 6) * x - 2) * x * x + 8 / 9 : ((2 - (7 / 18) * x) * x - 10 / 3) * x + 16 / 9;
}

const KERNELS = {
  bilinear: { radius: 1, weight: (x) => Math.max(0, 1 - x) },
  bicubic: { radius: 2, weight: keysCubic },
  lanczos3: lanczos(3),
  lanczos5: lanczos(5),
  gaussian: { radius: 1.5, weight: (x) => (x >= 1.5 ? 0 : Math.exp(-2 * x * x)) },
  mitchellcubic: { radius: 2, weight: mitchellCubic },
} satisfies Record<string, Kernel>;

const SAMPLED: Blend = { rule: "sum", firstAxis: 0, kernelTaps: 8 };

/** Antialiasing stretches the kernel as far as the image shrinks. */
function sampling({ radius, weight }: Kernel, antialias: boolean): Filter {
  const taps = (from: number, to: number): Taps => {
    const scale = f(1 / f(to / from));
    const stretch = antialias ? Math.max(scale, 1) : 1;
    const reach = f(radius * stretch);
    const centre = (at: number): number => f((at + 0.5) * scale);
    const span = (at: number): [number, number] => [
      Math.max(0, Math.ceil(f(f(centre(at) - reach) - 0.5))),
      Math.min(from - 1, Math.floor(f(f(centre(at) + reach) - 0.5))),
    ];
    const weigh = (at: number, source: number): number =>
      weight(Math.abs(f(f(source + 0.5 - centre(at)) * f(1 / stretch))));
    return normalised(tabulate(from, to, span, weigh));
  };
  return { blend: SAMPLED, taps };
}

export type Method = "nearest" | "area" | keyof typeof KERNELS;

export const METHODS = ["nearest", "area", ...Object.keys(KERNELS)] as readonly Method[];

export function filterFor(method: Exclude<Method, "nearest">, antialias: boolean): Filter {
  if (method === "area") return AREA;
  if (method === "bilinear" && !antialias) return BILINEAR;
  if (method === "bicubic" && !antialias) return BICUBIC;
  return sampling(KERNELS[method], antialias);
}
