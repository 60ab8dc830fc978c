import { lookup, parseCall, register } from "@weft/registry";

register("repeat", { params: "text, times=2" })(({ text, times }: { text: string; times: number }) =>
  text.repeat(times),
);
console.log(JSON.stringify([parseCall("f(9, k=(1, 2))").kwargs, lookup("repeat('ab', times=3)")()]));
