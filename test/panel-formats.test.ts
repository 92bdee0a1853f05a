import fc from "fast-check";
import { expect, test } from "vitest";
import { duration } from "../sdk/node.ts";
import { hexDump, indentJson } from "../server/panel/format/bodies.ts";
import { formatDuration } from "../server/panel/format/durations.ts";

test("JSON is indented as JSON.stringify would, however it was spaced", () => {
  fc.assert(
    fc.property(fc.jsonValue({ maxDepth: 5 }), fc.constantFrom("", "\t", "\r\n"), (value, space) => {
      expect(indentJson(JSON.stringify(value, null, space))).toBe(JSON.stringify(value, null, 2));
    }),
  );
});

test("indenting keeps long numbers, the order of keys and repeated keys", () => {
  expect(indentJson('{"2":12345678901234567890,"1":1.10,"1":"a, {b}"}')).toBe(
    '{\n  "2": 12345678901234567890,\n  "1": 1.10,\n  "1": "a, {b}"\n}',
  );
});

test("a hex dump has offsets, codes and the printable letters", () => {
  expect(hexDump(new TextEncoder().encode("0123456789abcdef\né")).split("\n")).toEqual([
    "000000  30 31 32 33 34 35 36 37 38 39 61 62 63 64 65 66  0123456789abcdef",
    "000010  0a c3 a9                                         ...",
  ]);
});

test("a duration in a form reads back as the same duration", () => {
  fc.assert(
    fc.property(fc.nat(3660), fc.constantFrom(1, 1000, 60_000, 3_600_000, 86_400_000), (count, unitMs) => {
      const given = duration(count * unitMs);
      expect(duration(formatDuration(given))).toEqual(given);
    }),
  );
});
