// Times one workload in Weft, on the backend that WEFT_BACKEND names.
import { serve } from "./timing.ts";
import { requestedWorkload, WORKLOADS } from "./workloads/index.ts";

const { prepare } = await WORKLOADS[requestedWorkload()].load();
await serve(prepare());
