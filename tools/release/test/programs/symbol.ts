import { fromJSON, option, registerOperator, variable } from "@weft/symbol";

const shift = registerOperator({
  name: "Shift",
  inputs: ["data", "offset"],
  options: { scale: option.number().or(1) },
  inferShape: ([data]) => ({ inputs: [data, data?.slice(-1)], outputs: [data] }),
  compute: ([data]) => data,
});
const inner = shift(variable("x"), { name: "inner" });
const outer = shift(variable("code"), { name: "outer", scale: 2 }).compose({ code: inner });
const read = fromJSON(JSON.stringify(outer));
console.log(JSON.stringify([read.listArguments(), read.inferShape({ x: [4, 3] }).args.outer_offset]));
