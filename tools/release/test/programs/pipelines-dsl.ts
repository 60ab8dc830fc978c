import { compilePipeline, component, pipeline } from "@weft/pipelines-dsl";
import * as z from "zod";

const square = component({
  name: "square",
  inputs: { x: z.number() },
  outputs: { y: z.number() },
  run: ({ x }) => ({ y: x * x }),
});
const fourth = pipeline({ name: "fourth", inputs: { x: z.number() } }, ({ x }) => ({
  y: square({ x: square({ x }).outputs.y }).outputs.y,
}));
const [argo, kfp] = (["argo", "kfp"] as const).map((target) =>
  compilePipeline(fourth, { target, image: "a:1" }),
);
console.log(JSON.stringify([/^kind: Workflow/m.test(argo), /^pipelineInfo:/m.test(kfp)]));
