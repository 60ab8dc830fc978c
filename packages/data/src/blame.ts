/** Puts a place, such as a file, a row or an op, in front of an error's message. The error's class stays. */
export function blame(error: Error, place: string): void {
  const message = `${place}: ${error.message}`;
  const stack = error.stack?.replace(error.message, () => message);
  // A user's error may be frozen.
  Reflect.set(error, "stack", stack);
  Reflect.set(error, "message", message);
}
