import collatz from "./collatz.ts?converted";
import descent from "./descent.ts?converted";
import layer from "./layer.ts?converted";
import newton from "./newton.ts?converted";

export const EXAMPLES = [
  { title: "Newton's method", program: newton },
  { title: "Branches and lists", program: collatz },
  { title: "A fused layer", program: layer },
  { title: "Gradient descent", program: descent },
];
