// The webgpu backend against the reference interpreter. WEFT_FUZZ multiplies the number of random graphs.
import { testBackend } from "@weft/backend-kit/testing";
import { describe, test } from "vitest";
import { AS_HARDWARE, eachTestOn, LESSER } from "./device.ts";

const SCALE = Number(process.env.WEFT_FUZZ ?? 1);

eachTestOn("webgpu");

// An eager op is a compiled graph of one node here, and a software driver is slow to compile so many.
describe("compiled", () => testBackend("webgpu", { test, modes: ["compiled"], graphs: 6 * SCALE }));
describe("eager", () =>
  testBackend("webgpu", {
    test,
    modes: ["eager"],
    graphs: 2 * SCALE,
    only: SCALE > 1 ? undefined : /(layout|indexing) on float32|random/,
  }));
describe("as hardware gets it", () =>
  testBackend(AS_HARDWARE, {
    test,
    modes: ["compiled"],
    graphs: 2 * SCALE,
    seed: 2000,
    only: SCALE > 1 ? undefined : /random|elementwise on float32/,
  }));
describe("within the least limits", () =>
  testBackend(LESSER, { test, modes: ["compiled"], graphs: 4 * SCALE, seed: 1000, only: /random|loops/ }));
