import { expect, test } from "vitest";
import { check } from "./faults/check.ts";

// The fault suite's checker, on a sound history and on doctored ones.

function soundHistory() {
  const post = (body, mailbox, startAt, more) => ({
    body,
    mailboxes: [mailbox],
    outcome: "confirmed",
    id: body,
    startAt,
    endAt: startAt + 5,
    ...more,
  });
  const handling = (body, mailbox, startAt, more) => ({
    body,
    mailbox,
    id: body,
    attempt: 1,
    receipt: "r1",
    isAcked: true,
    startAt,
    ...more,
  });
  const posts = [
    post("a 1", "ordered", 0, { group: "g" }),
    post("b 1", "ordered", 10, { group: "g" }),
    post("b 2", "ordered", 11, { group: "g" }),
    post("plain", "polled", 20),
    post("unknown", "polled", 20, { outcome: "unknown", id: undefined }),
    post("c 1", "coalescing", 30, { record: "r" }),
    post("d 1", "coalescing", 40, { record: "r" }),
    post("e 1", "coalescing", 50, { record: "r" }),
    post("ask", "asked", 60, { isRequest: true, id: undefined }),
  ];
  return {
    posts,
    handlings: [
      handling("a 1", "ordered", 100),
      handling("b 1", "ordered", 101),
      handling("b 2", "ordered", 102),
      handling("plain", "polled", 1000, { isFailure: true, isAcked: false, heldUntil: 2000 }),
      handling("plain", "polled", 2001, { attempt: 2, receipt: "r2" }),
      handling("c 1", "coalescing", 2100),
      handling("e 1", "coalescing", 2200),
      handling("ask", "asked", 2300),
    ],
    requests: [{ body: "ask", outcome: "ANSWERED", response: "re ask" }],
    stored: posts
      .filter(({ outcome }) => outcome === "confirmed")
      .map(({ body, mailboxes: [mailbox] }) => ({ body, mailbox, id: body, wasReplaced: body === "d 1" })),
  };
}

const brokenIn = (history) =>
  Object.entries(check(history, ["ordered"])).flatMap(([name, found]) => (found.length > 0 ? name : []));
const swap = (list, at) => list.splice(at, 2, list[at + 1], list[at]);

test("a sound history passes", () => {
  expect(brokenIn(soundHistory())).toEqual([]);
});

test.for([
  ["a confirmed post that is never handled", "none lost", (h) => h.handlings.splice(3, 2)],
  ["one that only ever failed", "none lost", (h) => h.handlings.splice(4, 1)],
  ["a record's last save that is dropped", "none lost", (h) => h.handlings.splice(6, 1)],
  ["a replaced save that the database forgot", "none lost", (h) => h.stored.splice(5, 1)],
  ["a delivery that nobody posted", "none invented", (h) => h.handlings.push({ body: "x", mailbox: "polled" })],
  ["a refused post that is stored", "none invented", (h) => (h.posts[3].outcome = "refused")],
  ["a delivery that was rolled back", "none invented", (h) => h.handlings.push({ body: "unknown", mailbox: "polled" })],
  ["one post under two ids", "none stored twice", (h) => h.stored.push({ ...h.stored[0], id: "other" })],
  ["a second holder during a lease", "no overlapping leases", (h) => (h.handlings[4].startAt = 1500)],
  ["two leases under one number", "no overlapping leases", (h) => (h.handlings[4].attempt = 1)],
  ["a delivery after an ack", "none delivered after a confirmed ack", (h) => (h.handlings[3].isAcked = true)],
  ["two writers' messages swapped", "order kept", (h) => swap(h.handlings, 0)],
  ["one writer's messages swapped", "order kept", (h) => swap(h.handlings, 1)],
  ["an old save after a new one", "order kept", (h) => swap(h.handlings, 5)],
  ["another request's response", "requests answered truly", (h) => (h.requests[0].response = "re other")],
  [
    "a request that was taken, said not to be",
    "requests answered truly",
    (h) => (h.requests[0].outcome = "NOT_PICKED_UP"),
  ],
  ["a message that still waits", "every backlog drained", (h) => (h.stored[0].isOpen = true)],
])("%s breaks: %s", ([, promise, doctor]) => {
  const history = soundHistory();
  doctor(history);
  expect(brokenIn(history)).toEqual([promise]);
});
