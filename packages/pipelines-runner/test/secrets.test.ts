import fc from "fast-check";
import { afterEach, expect, test, vi } from "vitest";
import { Secrets } from "../src/tasks/secrets.ts";

afterEach(() => vi.unstubAllEnvs());

test("a secret is hidden, and found, wherever a stream is cut", () => {
  const secret = "abaabé-key";
  vi.stubEnv("TOKEN", secret);
  const secrets = new Secrets(["TOKEN"]);
  const pieces = fc.array(fc.constantFrom(secret, "ab", "aba", "é", "-key", "\n"), { maxLength: 8 });
  const property = fc.property(pieces, fc.integer({ min: 1, max: 12 }), (parts, size) => {
    const text = parts.join("");
    const bytes = Buffer.from(text);
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
      bytes.subarray(at * size, (at + 1) * size),
    );
    const hide = secrets.hider();
    expect(Buffer.concat([...chunks.map((chunk) => hide(chunk)), hide()]).toString()).toBe(
      text.replaceAll(secret, "***"),
    );
    const scan = () => chunks.forEach(secrets.guard("It"));
    if (text.includes(secret)) expect(scan).toThrow("the secret TOKEN");
    else expect(scan).not.toThrow();
  });
  fc.assert(property, { seed: 7, numRuns: 300 });
});

test("a secret is hidden when it is trimmed, or printed line by line", () => {
  vi.stubEnv("TOKEN", "open-sesame\n");
  vi.stubEnv("KEY", "first line of it\nsecond line of it");
  const secrets = new Secrets(["TOKEN", "KEY"]);
  expect(secrets.hide("open-sesame: 'first line of it' + 'second line of it'")).toBe("***: '***' + '***'");
  expect(() => secrets.guard("It")(Buffer.from("open-sesame"))).toThrow("the secret TOKEN");
});
