// The composition root: importing the backends registers them.
import "@weft/backend-kit";
import "@weft/backend-native";

export * from "@weft/data";
export * from "@weft/nn";
export * from "@weft/tensor";
