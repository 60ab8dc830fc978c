// Application programs: images, colour, audio, finance, maps, search and model evaluation.
"use graph";

import { Random } from "../library/random.ts";
import { clamp, mean, standardDeviation, sum } from "../library/stats.ts";

// Image filters

export interface GreyImage {
  width: number;
  height: number;
  data: Uint8ClampedArray;
}

export function convolve(image: GreyImage, kernel: number[][]): GreyImage {
  const { width, height, data } = image;
  const radius = kernel.length >> 1;
  const divisor = sum(kernel.flat()) || 1;
  const output = new Uint8ClampedArray(data.length);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      let total = 0;
      for (let dy = -radius; dy <= radius; dy++) {
        const row = clamp(y + dy, 0, height - 1) * width;
        for (let dx = -radius; dx <= radius; dx++) {
          total += kernel[dy + radius][dx + radius] * data[row + clamp(x + dx, 0, width - 1)];
        }
      }
      output[y * width + x] = total / divisor;
    }
  }
  return { width, height, data: output };
}

const BLUR = [
  [1, 2, 1],
  [2, 4, 2],
  [1, 2, 1],
];
const SHARPEN = [
  [0, -1, 0],
  [-1, 5, -1],
  [0, -1, 0],
];
const PHOTO: GreyImage = {
  width: 128,
  height: 96,
  data: Uint8ClampedArray.from({ length: 128 * 96 }, (_, i) => 128 + 90 * Math.sin(i * 0.05) + (i % 23)),
};

function retouch(): number {
  const result = convolve(convolve(PHOTO, BLUR), SHARPEN);
  let brightness = 0;
  for (const pixel of result.data) brightness += pixel;
  return brightness / result.data.length;
}

// Matching colours to a palette

interface Lab {
  l: number;
  a: number;
  b: number;
}

function linearise(channel: number): number {
  const value = channel / 255;
  return value <= 0.04045 ? value / 12.92 : Math.pow((value + 0.055) / 1.055, 2.4);
}

function labCurve(t: number): number {
  return t > 0.008856 ? Math.cbrt(t) : 7.787 * t + 16 / 116;
}

export function toLab(rgb: number): Lab {
  const r = linearise((rgb >> 16) & 0xff);
  const g = linearise((rgb >> 8) & 0xff);
  const b = linearise(rgb & 0xff);
  const x = labCurve((0.4124 * r + 0.3576 * g + 0.1805 * b) / 0.95047);
  const y = labCurve(0.2126 * r + 0.7152 * g + 0.0722 * b);
  const z = labCurve((0.0193 * r + 0.1192 * g + 0.9505 * b) / 1.08883);
  return { l: 116 * y - 16, a: 500 * (x - y), b: 200 * (y - z) };
}

export function matchPalette(pixels: number[], palette: number[]): number[] {
  const swatches = palette.map(toLab);
  return pixels.map((pixel) => {
    const colour = toLab(pixel);
    let best = 0;
    let bestDistance = Infinity;
    swatches.forEach((swatch, index) => {
      const distance = (colour.l - swatch.l) ** 2 + (colour.a - swatch.a) ** 2 + (colour.b - swatch.b) ** 2;
      if (distance < bestDistance) {
        bestDistance = distance;
        best = index;
      }
    });
    return best;
  });
}

function posterise(): number {
  const random = new Random(11);
  const palette = Array.from({ length: 16 }, () => random.int(0x1000000));
  const pixels = Array.from({ length: 2000 }, () => random.int(0x1000000));
  return sum(matchPalette(pixels, palette));
}

// An audio equaliser

const SAMPLE_RATE = 44100;

export interface Band {
  frequency: number;
  gainDb: number;
  q?: number;
}

class PeakFilter {
  private readonly b0: number;
  private readonly b1: number;
  private readonly b2: number;
  private readonly a1: number;
  private readonly a2: number;
  private z1 = 0;
  private z2 = 0;

  constructor({ frequency, gainDb, q = 1 }: Band) {
    const gain = 10 ** (gainDb / 40);
    const omega = (2 * Math.PI * frequency) / SAMPLE_RATE;
    const alpha = Math.sin(omega) / (2 * q);
    const a0 = 1 + alpha / gain;
    this.b0 = (1 + alpha * gain) / a0;
    this.b1 = (-2 * Math.cos(omega)) / a0;
    this.b2 = (1 - alpha * gain) / a0;
    this.a1 = this.b1;
    this.a2 = (1 - alpha / gain) / a0;
  }

  process(input: number): number {
    const output = this.b0 * input + this.z1;
    this.z1 = this.b1 * input - this.a1 * output + this.z2;
    this.z2 = this.b2 * input - this.a2 * output;
    return output;
  }
}

export function equalise(samples: Float32Array, bands: Band[]): Float32Array {
  const filters = bands.map((band) => new PeakFilter(band));
  const output = new Float32Array(samples.length);
  for (let i = 0; i < samples.length; i++) {
    let sample = samples[i];
    for (const filter of filters) sample = filter.process(sample);
    output[i] = clamp(sample, -1, 1);
  }
  return output;
}

const CLIP = Float32Array.from(
  { length: SAMPLE_RATE },
  (_, i) => 0.4 * Math.sin(i * 0.03) + 0.2 * Math.sin(i * 0.41),
);

function masterClip(): number {
  const output = equalise(CLIP, [
    { frequency: 120, gainDb: 4 },
    { frequency: 800, gainDb: -3, q: 2 },
    { frequency: 3000, gainDb: 2.5 },
    { frequency: 9000, gainDb: -6, q: 0.7 },
  ]);
  let energy = 0;
  for (let i = 0; i < output.length; i++) energy += output[i] * output[i];
  return Math.sqrt(energy / output.length);
}

// Option pricing

export interface PutOption {
  spot: number;
  strike: number;
  rate: number;
  volatility: number;
  years: number;
}

export function americanPut(option: PutOption, steps = 150): number {
  const dt = option.years / steps;
  const up = Math.exp(option.volatility * Math.sqrt(dt));
  const discount = Math.exp(-option.rate * dt);
  const p = (1 / discount - 1 / up) / (up - 1 / up);
  const values: number[] = [];
  for (let i = 0; i <= steps; i++)
    values.push(Math.max(0, option.strike - option.spot * up ** (2 * i - steps)));
  for (let step = steps - 1; step >= 0; step--) {
    let price = option.spot * up ** -step;
    for (let i = 0; i <= step; i++) {
      const held = discount * (p * values[i + 1] + (1 - p) * values[i]);
      values[i] = Math.max(held, option.strike - price);
      price *= up * up;
    }
  }
  return values[0];
}

function priceChain(): number {
  const market = { spot: 100, rate: 0.04, volatility: 0.27 };
  let total = 0;
  for (const years of [0.25, 0.5, 1]) {
    for (let strike = 80; strike <= 120; strike += 10) total += americanPut({ ...market, strike, years });
  }
  return total;
}

// Backtesting a trading rule

function movingAverage(period: number): (value: number) => number {
  const recent = new Array<number>(period).fill(0);
  let total = 0;
  let seen = 0;
  return (value) => {
    const slot = seen++ % period;
    total += value - recent[slot];
    recent[slot] = value;
    return total / Math.min(seen, period);
  };
}

export function backtest(
  closes: number[],
  fastPeriod: number,
  slowPeriod: number,
): { sharpe: number; drawdown: number } {
  const fast = movingAverage(fastPeriod);
  const slow = movingAverage(slowPeriod);
  const returns: number[] = [];
  let equity = 1;
  let peak = 1;
  let drawdown = 0;
  for (let day = 0; day < closes.length - 1; day++) {
    const invested = fast(closes[day]) > slow(closes[day]);
    const change = invested ? closes[day + 1] / closes[day] - 1 : 0;
    returns.push(change);
    equity *= 1 + change;
    peak = Math.max(peak, equity);
    drawdown = Math.max(drawdown, 1 - equity / peak);
  }
  return { sharpe: (mean(returns) / standardDeviation(returns)) * Math.sqrt(252), drawdown };
}

function tuneStrategy(): number {
  const random = new Random(22);
  const closes = [100];
  for (let day = 1; day < 2000; day++) closes.push(closes[day - 1] * Math.exp(random.normal(0.0003, 0.012)));
  let best = -Infinity;
  for (const fast of [5, 10, 20]) {
    for (const slow of [50, 100, 200]) {
      const { sharpe, drawdown } = backtest(closes, fast, slow);
      best = Math.max(best, sharpe - drawdown);
    }
  }
  return best;
}

// Distance travelled inside a geofence

export interface Position {
  lat: number;
  lon: number;
}

const radians = (degrees: number): number => (degrees * Math.PI) / 180;

export function haversine(from: Position, to: Position): number {
  const h =
    Math.sin(radians(to.lat - from.lat) / 2) ** 2 +
    Math.cos(radians(from.lat)) * Math.cos(radians(to.lat)) * Math.sin(radians(to.lon - from.lon) / 2) ** 2;
  return 2 * 6371 * Math.asin(Math.sqrt(h));
}

export function contains(polygon: Position[], point: Position): boolean {
  let inside = false;
  let previous = polygon[polygon.length - 1];
  for (const corner of polygon) {
    if (corner.lat > point.lat !== previous.lat > point.lat) {
      const along = (point.lat - corner.lat) / (previous.lat - corner.lat);
      if (point.lon < corner.lon + along * (previous.lon - corner.lon)) inside = !inside;
    }
    previous = corner;
  }
  return inside;
}

const ZONE: Position[] = Array.from({ length: 40 }, (_, i) => {
  const angle = radians(i * 9);
  const reach = 0.05 + 0.015 * Math.sin(5 * angle);
  return { lat: 48.2 + reach * Math.sin(angle), lon: 16.4 + reach * Math.cos(angle) };
});
const TRACK: Position[] = Array.from({ length: 5000 }, (_, i) => ({
  lat: 48.2 + 0.06 * Math.sin(i * 0.004),
  lon: 16.4 + 0.06 * Math.sin(i * 0.0067),
}));

function distanceInZone(): number {
  let kilometres = 0;
  for (let i = 1; i < TRACK.length; i++) {
    if (contains(ZONE, TRACK[i])) kilometres += haversine(TRACK[i - 1], TRACK[i]);
  }
  return kilometres;
}

// Ranking documents

function countWords(text: string): { counts: Map<string, number>; length: number } {
  const words = text
    .toLowerCase()
    .split(/[^a-z]+/)
    .filter((word) => word.length > 1);
  const counts = new Map<string, number>();
  for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  return { counts, length: words.length };
}

export function bm25(texts: string[], query: string[], k1 = 1.2, b = 0.75): number[] {
  const documents = texts.map(countWords);
  const averageLength = mean(documents.map((entry) => entry.length));
  const rarity = query.map((term) => {
    const found = documents.filter((entry) => entry.counts.has(term)).length;
    return Math.log(1 + (documents.length - found + 0.5) / (found + 0.5));
  });
  return documents.map(({ counts, length }) => {
    const damping = k1 * (1 - b + (b * length) / averageLength);
    return query.reduce((score, term, i) => {
      const frequency = counts.get(term) ?? 0;
      return score + (rarity[i] * frequency * (k1 + 1)) / (frequency + damping);
    }, 0);
  });
}

function makeArticles(count: number): string[] {
  const random = new Random(33);
  const syllables = ["ka", "lo", "mi", "ne", "ru", "sa", "ti", "vo", "den", "par", "gul", "fen"];
  const word = (): string => random.pick(syllables) + random.pick(syllables);
  return Array.from({ length: count }, () => Array.from({ length: 40 + random.int(60) }, word).join(" "));
}

const ARTICLES = makeArticles(100);

function searchArticles(): number {
  return Math.max(...bm25(ARTICLES, ["kalo", "miden", "parvo", "fensa"]));
}

// Evaluating a classifier

export interface Prediction {
  score: number;
  positive: boolean;
}

export function areaUnderCurve(predictions: Prediction[]): number {
  const ranked = [...predictions].sort((a, b) => b.score - a.score);
  let positives = 0;
  let area = 0;
  for (const { positive } of ranked) {
    if (positive) positives++;
    else area += positives;
  }
  return area / (positives * (ranked.length - positives));
}

export function logLoss(predictions: Prediction[]): number {
  return mean(
    predictions.map(({ score, positive }) => -Math.log(clamp(positive ? score : 1 - score, 1e-12, 1))),
  );
}

export function f1Score(predictions: Prediction[], threshold: number): number {
  const tally = { hits: 0, falseAlarms: 0, misses: 0 };
  for (const prediction of predictions) {
    const flagged = prediction.score >= threshold;
    if (flagged && prediction.positive) tally.hits++;
    else if (flagged) tally.falseAlarms++;
    else if (prediction.positive) tally.misses++;
  }
  return (2 * tally.hits) / (2 * tally.hits + tally.falseAlarms + tally.misses);
}

function evaluateModel(): number {
  const random = new Random(44);
  const predictions = Array.from({ length: 2000 }, (): Prediction => {
    const positive = random.next() < 0.3;
    return { positive, score: 1 / (1 + Math.exp(-random.normal(positive ? 1 : -1, 1.3))) };
  });
  let bestF1 = 0;
  for (let i = 1; i < 20; i++) bestF1 = Math.max(bestF1, f1Score(predictions, i / 20));
  return areaUnderCurve(predictions) + logLoss(predictions) + bestF1;
}

export const KERNELS = {
  "blur and sharpen": retouch,
  "palette match": posterise,
  equaliser: masterClip,
  "american puts": priceChain,
  backtest: tuneStrategy,
  geofence: distanceInZone,
  "bm25 search": searchArticles,
  "model metrics": evaluateModel,
};
