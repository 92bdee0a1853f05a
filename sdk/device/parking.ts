import { Content } from "../content.ts";
import { MessageboxError, type Reason } from "../error.ts";
import { type NewMessage, NewMessageSchema } from "../gen/messagebox/v1/message_pb.ts";
import { RespondRequestSchema } from "../gen/messagebox/v1/message_service_pb.ts";
import type { Destination } from "../new-message.ts";
import { decode, type Entry, toEntry } from "./entry.ts";
import type { Outbox, Queued } from "./outbox.ts";
import type { Parts } from "./parts.ts";
import type { Slot } from "./shelves.ts";

/** An entry that will not be sent unless the app says so. */
export interface Parked {
  readonly id: string;
  readonly reason: Reason;
  /** The reason in words. */
  readonly message: string;
  /** When it was made, by the device's clock. */
  readonly time: Date;
  /** Undefined for a response. */
  readonly destination?: Destination;
  /** Undefined if it is damaged, or another identity's. */
  readonly content?: Content;
}

export interface ParkedOptions {
  /** Default: 100. */
  limit?: number;
  /** The id of the last entry of the page before. */
  after?: string;
}

/** Whether the server has said no to the entry itself, for good. */
export function isRefusal({ reason, retryable }: MessageboxError): boolean {
  return !retryable && !/^(UNAUTHENTICATED|INTERNAL|CANCELLED)$/.test(reason);
}

export function damaged(): MessageboxError {
  return new MessageboxError("STORAGE_FAILED", "the stored entry is damaged");
}

export function park(
  { shelves }: Parts,
  slot: Slot,
  entry: Entry,
  { reason, message }: MessageboxError,
): Promise<void> {
  return shelves.move(slot, "parked", JSON.stringify({ ...entry, refusal: { reason, message } } satisfies Entry));
}

/** Another identity's posts count as parked, until that identity is back. */
export function parkedSlots({ shelves, identity }: Parts): Slot[] {
  const posts = shelves.on("posts");
  return [
    ...[...shelves.on("parked").values()].filter(({ id }) => !posts.has(id)),
    ...[...posts.values()].filter((slot) => !identity.owns(slot)),
  ];
}

export async function listParked(parts: Parts, { limit = 100, after = "" }: ParkedOptions): Promise<Parked[]> {
  const slots = parkedSlots(parts)
    .filter(({ id }) => id > after)
    .sort((a, b) => (a.id < b.id ? -1 : 1));
  return (await Promise.all(slots.slice(0, limit).map((slot) => describe(parts, slot)))).flat();
}

/** Puts a parked post at the end of the queue, under the key that it had. */
export async function resend(parts: Parts, outbox: Outbox, id: string): Promise<Queued> {
  const slot = find(parts, id);
  if (!parts.identity.mayAdopt(slot)) throw otherIdentity();
  const text = await parts.shelves.read(slot);
  if (text === null) throw notParked(id);
  const { refusal, ...entry } = toEntry(text);
  if (entry.answer) throw new MessageboxError("WRONG_STATE", "a response that was refused cannot be sent again");
  const queued = await outbox.append(slot, JSON.stringify(entry));
  await parts.shelves.remove(slot);
  return queued;
}

export function find(parts: Parts, id: string): Slot {
  const slot = parkedSlots(parts).find((each) => each.id === id);
  if (!slot) throw notParked(id);
  return slot;
}

async function describe({ shelves, identity }: Parts, slot: Slot): Promise<Parked | []> {
  const known = { id: slot.id, time: new Date(slot.time) };
  if (!identity.owns(slot)) {
    const { reason, message } = otherIdentity();
    return { ...known, reason, message };
  }
  const text = await shelves.read(slot);
  if (text === null) return [];
  const entry = toEntry(text);
  const { reason, message } = entry.refusal ?? damaged();
  const post = decode(NewMessageSchema, entry.post);
  const answer = decode(RespondRequestSchema, entry.answer)?.answer;
  const content = post ?? (answer?.case === "response" ? answer.value : undefined);
  return {
    ...known,
    reason,
    message,
    destination: post && destinationOf(post),
    content: content && new Content(content),
  };
}

function destinationOf({ topic, to, toSites: sites, publish }: NewMessage): Destination {
  return topic || { to, sites, publish };
}

function otherIdentity(): MessageboxError {
  return new MessageboxError("OTHER_IDENTITY", "another endpoint made this entry, and only that one can send it");
}

function notParked(id: string): MessageboxError {
  return new MessageboxError("NOT_FOUND", `no entry ${JSON.stringify(id)} is parked`);
}
