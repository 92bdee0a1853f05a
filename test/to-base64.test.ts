import fc from "fast-check";
import { expect, test } from "vitest";
import { toBase64 } from "../server/base/to-base64.ts";

test("toBase64 agrees with btoa, in both alphabets, with and without padding, on part of a buffer", () => {
  const options = fc.record(
    { alphabet: fc.constantFrom("base64", "base64url"), omitPadding: fc.boolean() },
    { requiredKeys: [] },
  );
  fc.assert(
    fc.property(fc.uint8Array(), options, (whole, how) => {
      const bytes = whole.subarray(1, -1);
      let expected = btoa(String.fromCharCode(...bytes));
      if (how.alphabet === "base64url") expected = expected.replaceAll("+", "-").replaceAll("/", "_");
      if (how.omitPadding) expected = expected.replaceAll("=", "");
      expect(toBase64.call(bytes, how)).toBe(expected);
    }),
  );
});
