// This file imports nothing, so only its staged body knows of tensors.
export const oneOrTwo = (x: number) => (x > 0 ? 1 : 2);
