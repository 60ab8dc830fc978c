export { loadFunction } from "./load.ts";
export { checkNaN, NaNError } from "./nan.ts";
export { precompile } from "./precompile.ts";
export { type Profile, profile, type ProfileEntry } from "./profile.ts";
export { saveFunction } from "./save.ts";
