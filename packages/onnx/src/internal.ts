// For the `weft` command. These names may change in any release.
export { savedGraphToOnnx } from "./export.ts";
