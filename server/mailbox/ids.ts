import { randomId } from "../base/random-id.ts";
import { invalid, quote } from "../base/refusal.ts";

// Each id extends the one before it:
//   mailbox    16 random hex digits
//   segment    mailbox "." stamp
//   message    segment "." index
//   receipt    message "." lease
// A publication's id is the stamp that all its copies share.

export interface MessageRef {
  mailboxId: string;
  segmentId: string;
  index: number;
}

export interface Receipt extends MessageRef {
  leaseId: string;
}

const idPattern = /^(([0-9a-f]{16})\.[0-9a-f]{25})\.(0|[1-9]\d{0,2})(?:\.([0-9a-f]{16}))?$/;
const maxStampTime = 16 ** 11 - 1;
let stampsMade = 0;

/** Sorts by time, and within a millisecond by this process's order. It says nothing of commit order. */
export function newStamp(now: number): string {
  stampsMade = (stampsMade + 1) % 16 ** 6;
  return hex(now, 11) + hex(stampsMade, 6) + randomId().slice(0, 8);
}

export function segmentId(mailboxId: string, stamp: string): string {
  return `${mailboxId}.${stamp}`;
}

export function isStamp(text: string): boolean {
  return /^[0-9a-f]{25}$/.test(text);
}

export function timeOfStamp(stamp: string): number {
  return Number.parseInt(stamp.slice(0, 11), 16);
}

export function mailboxIdOf(segmentId: string): string {
  return segmentId.slice(0, 16);
}

export interface IdRange {
  from: string;
  to: string;
}

/** The ids of a mailbox's segments that were posted from `startAt` until before `endAt`. */
export function segmentIdRange(mailboxId: string, startAt = 0, endAt = Infinity): IdRange {
  const boundAt = (time: number) => segmentId(mailboxId, hex(Math.min(Math.max(time, 0), maxStampTime), 11));
  return { from: boundAt(startAt), to: boundAt(endAt) };
}

export function messageId(segmentId: string, index: number): string {
  return `${segmentId}.${index}`;
}

export function receipt(messageId: string, leaseId: string): string {
  return `${messageId}.${leaseId}`;
}

export function parseMessageId(text: string): MessageRef {
  const parsed = parse(text);
  if (!parsed && isStamp(text)) {
    throw invalid(`${quote(text)} is a publication's id; RollCall gives the ids of its copies`);
  }
  if (!parsed || parsed.leaseId) throw invalid(`${quote(text)} is not a message id`);
  return parsed;
}

export function parseReceipt(text: string): Receipt {
  const parsed = parse(text);
  if (!parsed?.leaseId) throw invalid(`${quote(text)} is not a receipt`);
  return parsed;
}

function parse(text: string): Receipt | undefined {
  const [, segmentId, mailboxId, index, leaseId = ""] = idPattern.exec(text) ?? [];
  return segmentId && mailboxId ? { mailboxId, segmentId, index: Number(index), leaseId } : undefined;
}

function hex(value: number, digits: number): string {
  return value.toString(16).padStart(digits, "0");
}
