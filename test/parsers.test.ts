import fc from "fast-check";
import { expect, test } from "vitest";
import { duration, toMs as sdkMs } from "../sdk/duration.ts";
import { attempt, Refusal } from "../server/base/refusal.ts";
import { hashCode } from "../server/directory/enrollment-codes.ts";
import { parseTopicName } from "../server/directory/names.ts";
import { verdictOfFailure, verdictOfSuccess } from "../server/listeners/verdict.ts";
import { messageId, newStamp, parseMessageId, parseReceipt, receipt, segmentId } from "../server/mailbox/ids.ts";
import { limits } from "../server/mailbox/limits.ts";
import { toTraceContext } from "../server/mailbox/trace-context.ts";
import { fromPageToken, toPageToken } from "../server/rpc/paging.ts";
import { toMs } from "../server/rpc/scalars.ts";
import { fromText } from "../server/transport/grpc-web-text.ts";

const anyText = fc.string({ unit: "binary" });
const hex = (digits) => fc.stringMatching(new RegExp(`^[0-9a-f]{${digits}}$`));
const holds = (...args) => fc.assert(fc.property(...args), { seed: 8470, numRuns: 500 });

/** The text with one character replaced, added or removed. */
const damaged = (texts) =>
  fc.tuple(texts, fc.nat(), fc.nat(1), fc.string({ maxLength: 1 })).map(([text, at, cut, added]) => {
    const place = at % (text.length + 1);
    return text.slice(0, place) + added + text.slice(place + cut);
  });

const refs = fc
  .tuple(hex(16), fc.nat(255))
  .map(([mailboxId, index]) => ({ mailboxId, segmentId: segmentId(mailboxId, newStamp(0)), index }));
const idOf = (ref) => messageId(ref.segmentId, ref.index);

test("ids and receipts read back as they were made, and other text is refused or reads back as itself", () => {
  holds(refs, hex(16), (ref, leaseId) => {
    expect(parseMessageId(idOf(ref))).toMatchObject(ref);
    expect(parseReceipt(receipt(idOf(ref), leaseId))).toEqual({ ...ref, leaseId });
    expect(() => parseReceipt(idOf(ref))).toThrow("is not a receipt");
    expect(() => parseMessageId(receipt(idOf(ref), leaseId))).toThrow("is not a message id");
  });
  holds(fc.oneof(anyText, damaged(refs.map(idOf))), (text) => {
    const parsed = attempt(() => parseMessageId(text));
    expect(parsed instanceof Refusal || idOf(parsed) === text).toBe(true);
  });
});

test("page tokens likewise", () => {
  holds(anyText, refs.map(idOf), (first, second) => {
    expect(fromPageToken(toPageToken(first, second))).toEqual([first, second]);
  });
  holds(damaged(anyText.map((text) => toPageToken(text))), (token) => {
    const position = attempt(() => fromPageToken(token));
    expect(position instanceof Refusal || token === "" || toPageToken(...position) === token).toBe(true);
  });
});

test("a duration reaches the server as the milliseconds that it names, and other text is refused", () => {
  const units = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
  holds(fc.nat(3660), fc.constantFrom(...Object.keys(units)), (count, unit) => {
    expect(toMs("it", duration(`${count}${unit}`), "lifetimeMs")).toBe(count * units[unit]);
    for (const text of [`${count}`, `-${count + 1}${unit}`, `${count}x`])
      expect(() => sdkMs(text)).toThrow("is not a duration");
  });
  holds(fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }), fc.integer(), (seconds, nanos) => {
    const ms = attempt(() => toMs("it", { seconds, nanos }, "waitMs"));
    expect(ms instanceof Refusal || (Number.isInteger(ms) && ms >= 0 && ms <= limits.waitMs)).toBe(true);
  });
});

test("a topic's name has one stored form, which reads back as itself", () => {
  const part = fc.oneof(anyText, fc.constantFrom(".", "*", "$notices", "lyon", "e\u0301"));
  holds(fc.array(part, { minLength: 1, maxLength: 3 }), (parts) => {
    const name = attempt(() => parseTopicName(parts.join("/"), "oslo"));
    if (!(name instanceof Refusal)) expect(parseTopicName(name.full.normalize("NFD"), "")).toEqual(name);
  });
});

test("an enrolment code is the same however it is typed", () => {
  holds(fc.stringMatching(/^[0-9A-HJKMNP-TV-Z]{16}$/), fc.constantFrom("-", " ", ""), (code, separator) => {
    const typed = [...code].join(separator).toLowerCase().replaceAll("0", "o").replaceAll("1", "l");
    expect(hashCode(typed)).toBe(hashCode(code));
  });
});

test("trace context is kept as it is, or dropped, and is always fit for a header", () => {
  const parents = fc.tuple(hex(31), hex(15)).map(([trace, span]) => `00-${trace}1-${span}1-01`);
  holds(parents, anyText, (traceparent, state) => {
    expect(toTraceContext(traceparent, state)).toEqual({ traceparent, tracestate: expect.stringMatching(/^[ -~]*$/) });
  });
  holds(damaged(parents), (text) => {
    expect(toTraceContext(text)?.traceparent ?? "").toMatch(/^([0-9a-f-]{55})?$/);
  });
});

test("no response of a listener marks a message that was not sent, or asks for a wait beyond a day", () => {
  const mark = fc.oneof(fc.constantFrom("a", "b", "c"), fc.record({ id: fc.constantFrom("a", "c") }), fc.jsonValue());
  const body = fc.record(
    { irrelevant: fc.array(mark), refused: fc.oneof(fc.array(mark), fc.jsonValue()) },
    { requiredKeys: [] },
  );
  holds(fc.oneof(anyText, fc.json(), body.map(JSON.stringify)), (text) => {
    const { kind, irrelevant = [], refused = new Map() } = verdictOfSuccess(text, new Set(["a", "b"]));
    expect(["accepted", "down"]).toContain(kind);
    expect(["a", "b"]).toEqual(expect.arrayContaining([...irrelevant, ...refused.keys()]));
  });
  holds(
    fc.oneof(
      anyText,
      fc.bigInt().map(String),
      fc.date({ noInvalidDate: true }).map((date) => date.toUTCString()),
    ),
    (text) => {
      expect(verdictOfFailure(503, text).retryAfterMs).toBeLessThanOrEqual(86_400_000);
    },
  );
});

test("gRPC-web's text reads the same however its sender cut it into pieces", () => {
  holds(fc.array(fc.uint8Array().map(Buffer.from)), (pieces) => {
    expect(fromText(Buffer.from(pieces.map((piece) => piece.toString("base64")).join("")))).toEqual(
      Buffer.concat(pieces),
    );
  });
});
