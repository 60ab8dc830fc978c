// When Ctrl-C stops a compiled loop in a program that listens for it.

/** A run that ends this soon after the signal is left to finish, and the listeners get it in the usual way. */
export const GRACE_MS = 1000;

/** A signal this soon after the first is no second press: npm and npx pass on what the terminal has sent already. */
export const ECHO_MS = 200;
