import { Refusal } from "../base/refusal.ts";
import type { Caller } from "../directory/account.ts";
import { limits } from "../mailbox/limits.ts";
import type { Leased } from "./leased.ts";
import { openReader, type ReadOptions } from "./open-reader.ts";
import type { Engine } from "./parts.ts";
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
  const { clock, dispatcher } = engine;
  const until = clock.now() + options.waitMs;
  const reader = await openReader(engine, caller, options, signal);
  reader.onRoom = () => dispatcher.fillSoon(reader);
  try {
    if (options.resume) await resume(engine, reader, async () => false);
    if (reader.hasRoom) await dispatcher.look(reader);
    while (!reader.closed && !reader.hasDeliveries && clock.now() < until) await reader.bell.wait(clock, until);

    // Leases that are being written belong in this reply, or they would have to be given back.
    reader.wantsNew = false;
    while (!reader.closed && reader.hasReservations) await reader.bell.wait(clock, clock.now() + limits.waitMs);
    if (reader.closed) throw reader.closed;
    return await reader.nextFrame();
  } finally {
    reader.close(answered);
  }
}
