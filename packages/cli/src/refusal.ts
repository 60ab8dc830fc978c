/** The user asked for something that cannot be done. The message says why, and then what to do. */
export class Refusal extends Error {}
