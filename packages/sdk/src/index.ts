// The composition root: importing the backends registers them.
import "@weft/backend-kit";
import "@weft/backend-native";

export * from "@weft/data";
export * from "@weft/nn";
export { knows, lookup, parseCall, register, registeredNames, registerTemporarily } from "@weft/registry";
export * from "@weft/tensor";
