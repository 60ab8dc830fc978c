// WEFT_FUZZ multiplies the number of random graphs.
import { testBackend } from "@weft/backend-kit/testing";
import { test } from "vitest";
import "../src/index.ts";

testBackend("onnxruntime", { test, graphs: 24 * Number(process.env.WEFT_FUZZ ?? 1) });
