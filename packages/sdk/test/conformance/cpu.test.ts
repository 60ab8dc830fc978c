// The cpu backend against the reference interpreter. WEFT_FUZZ multiplies the number of random graphs.
import { testBackend } from "@weft/backend-kit/testing";
import { test } from "vitest";
import "@weft/backend-cpu";

testBackend("cpu", { test, graphs: 100 * Number(process.env.WEFT_FUZZ ?? 1) });
