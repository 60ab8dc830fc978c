// What the builtins, `Math.*`, `Number` and `console.log` mean for a tensor. The iterating ones (`enumerate`,
// `zip`, `map`, `filter`) need nothing here: they work on whatever has an `iterate` overload.
import "./collections.ts";
import "./numbers.ts";
import "./printing.ts";
