// What passes between the page and the worker that trains.

export interface Plan {
  readonly backend: "cpu" | "webgpu";
  readonly batchSize: number;
  readonly steps: number;
}

export type Request =
  | { readonly kind: "train"; readonly plan: Plan; readonly page: string }
  | { readonly kind: "stop" }
  | { readonly kind: "classify"; readonly image: Uint8Array };

export type News =
  | { readonly kind: "status"; readonly text: string }
  | { readonly kind: "losses"; readonly losses: readonly number[]; readonly digitsPerSecond?: number }
  | { readonly kind: "trained" }
  | { readonly kind: "tested"; readonly accuracy: number }
  | { readonly kind: "classified"; readonly probabilities: readonly number[] }
  | { readonly kind: "failed"; readonly message: string };
