// Node's `assert`, as far as Babel uses it.
module.exports = (condition, message = "Babel met something that it did not expect.") => {
  if (!condition) throw new Error(message);
};
