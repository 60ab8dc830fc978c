export { type Boxed, type Compiled, jit, type JitOptions, prepareCall, runEagerly } from "./jit.ts";
