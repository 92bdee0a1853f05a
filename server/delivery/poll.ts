import { Refusal } from "../base/refusal.ts";
import type { Caller } from "../directory/account.ts";
import { limits } from "../mailbox/limits.ts";
import type { Leased } from "./leased.ts";
import { openReader, type ReadOptions } from "./open-reader.ts";
import type { Engine } from "./parts.ts";
import type { Reader } from "./reader.ts";
import { resume } from "./resume.ts";

export interface PollOptions extends ReadOptions {
  readonly waitMs: number;
}

const answered = new Refusal("UNAVAILABLE", "the poll has answered");

export async function poll(
  engine: Engine,
  caller: Caller,
  options: PollOptions,
  signal: AbortSignal,
): Promise<Leased[]> {
  const { clock, dispatcher, sendQueue } = engine;
  const until = clock.now() + options.waitMs;
  const reader = await openReader(engine, caller, { ...options, maxTurn: (free) => free }, signal);
  reader.onRoom = () => dispatcher.fillSoon(reader);
  try {
    if (options.resume) await resumeFirst(engine, reader);
    else engine.streams.join(reader);
    // A reservation can come to nothing, when another server wins the race for its messages.
    let hadReservations: boolean;
    do {
      if (reader.hasRoom) await dispatcher.look(reader);
      while (!reader.closed && !reader.hasDeliveries && clock.now() < until) await reader.bell.wait(clock, until);

      // Leases that are being written belong in this reply, or they would have to be given back.
      reader.wantsNew = false;
      hadReservations = reader.hasReservations;
      while (!reader.closed && reader.hasReservations) await reader.bell.wait(clock, clock.now() + limits.waitMs);
    } while (hadReservations && !reader.hasDeliveries && !reader.closed);

    signal.addEventListener("abort", () => sendQueue.leave(reader));
    while (!reader.closed && !sendQueue.maySend(reader)) await reader.bell.wait(clock, clock.now() + limits.waitMs);
    if (reader.closed instanceof Refusal && reader.closed.reason === "SUPERSEDED") return [];
    if (reader.closed) throw reader.closed;
    return await reader.nextFrame();
  } finally {
    reader.close(answered);
  }
}

async function resumeFirst(engine: Engine, reader: Reader): Promise<void> {
  const { endpointId, reader: readerId, owner } = reader.options.holder;
  if (readerId) await engine.streams.takeOver(reader, [readerId]);
  // With neither a reader nor an owner to go by, it is the feed that is resumed.
  const isOwn = Boolean(readerId || owner);
  await resume(engine, reader, { isOwn, takesOver: isOwn ? undefined : endpointId }, async () => false);
}
