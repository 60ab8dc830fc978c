import { setUpDigits } from "./digits/section.ts";
import { setUpFunction } from "./function/section.ts";

setUpFunction();
setUpDigits();
