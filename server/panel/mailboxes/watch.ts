import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import type { Message, Messagebox } from "@messagebox/sdk";
import { serverNow } from "../data/server-now.ts";
import type { CallOptions } from "../data/use-read.ts";
import { toFound } from "../messages/find-messages.ts";
import { type Mailbox, selectionOf } from "./mailbox.ts";

export interface Sighting extends Pick<Message, "id" | "postTime" | "sender" | "type"> {
  readonly preview: string;
}

export interface Watch {
  readonly startedAt: number;
  readonly lookedAt: number;
  /** Newest first. */
  readonly sightings: readonly Sighting[];
  /** More was posted between two looks than one look takes in. */
  readonly hasGaps: boolean;
}

export const maxSightings = 100;
/** A post is stamped before it commits, so each look goes back over the end of the last one. */
const overlapMs = 3000;
const previewLength = 160;

/** Adds what was posted since the last look. It lists and never polls, so no message is touched. */
export async function look(
  box: Messagebox,
  mailbox: Mailbox,
  last: Watch | undefined,
  options: CallOptions,
): Promise<Watch> {
  const now = await serverNow(box, options);
  const { startedAt, lookedAt, sightings, hasGaps } = last ?? {
    startedAt: now,
    lookedAt: now,
    sightings: [],
    hasGaps: false,
  };
  const filter = { ...selectionOf(mailbox), startTime: timestampFromMs(Math.max(startedAt, lookedAt - overlapMs)) };
  const page = await box.mailbox.listMessages({ filter, includeBodies: true, pageSize: 1000 }, options);
  const known = new Set(sightings.map(({ id }) => id));
  const fresh = toFound(page)
    .filter(({ message }) => !known.has(message.id))
    .map(({ message, bodyKept }) => {
      const { id, postTime, sender, type } = message;
      return { id, postTime, sender, type, preview: bodyKept ? previewOf(message) : "(no longer kept)" };
    });
  return {
    startedAt,
    lookedAt: now,
    sightings: [...fresh.reverse(), ...sightings].sort((a, b) => +b.postTime - +a.postTime).slice(0, maxSightings),
    hasGaps: hasGaps || page.nextPageToken !== "",
  };
}

function previewOf({ body = "" }: Message): string {
  if (typeof body !== "string") return `(${body.length} bytes)`;
  return body.length > previewLength ? `${body.slice(0, previewLength)}…` : body;
}
