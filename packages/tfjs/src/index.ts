import "./register.ts";
import "./staging/overloads.ts";

export { compile, type CompileOptions } from "./compile.ts";
export { fromWeft, toWeft } from "./conversion.ts";
export { compileModel, type CompileModelOptions } from "./models/compile-model.ts";
export { fileSystem } from "./models/folder.ts";
