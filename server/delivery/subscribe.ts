import { setImmediate } from "node:timers/promises";
import { asError, Refusal } from "../base/refusal.ts";
import type { Caller } from "../directory/account.ts";
import type { Resumption } from "../mailbox/lease-rules.ts";
import { Holdings } from "./holdings.ts";
import type { Leased } from "./leased.ts";
import { openReader, type ReadOptions } from "./open-reader.ts";
import type { Engine } from "./parts.ts";
import type { Reader } from "./reader.ts";
import { resume } from "./resume.ts";

export interface SubscribeOptions extends ReadOptions {
  readonly heartbeatMs: number;
}

/**
 * Yields frames, an empty one first and as each heartbeat. Everything is let go when the reader
 * closes rather than in `finally`, which a generator that nobody pulls from never reaches.
 */
export async function* subscribe(
  engine: Engine,
  caller: Caller,
  options: SubscribeOptions,
  signal: AbortSignal,
): AsyncGenerator<Leased[]> {
  const { clock, sendQueue } = engine;
  // Half, so that a group whose handler is slow leaves room for those that come later.
  const maxTurn = (free: number): number => Math.ceil(free / 2);
  const reader = await openReader(engine, caller, { ...options, maxTurn }, signal);
  const holdings = new Holdings(engine.watch, reader);
  reader.whenClosed(() => holdings.clear());
  reader.whenClosed(() => sendQueue.leave(reader));
  try {
    // A device is one program, so an older stream on its feed is one that a restart or a dead zone left behind.
    const takesOver = options.feed && caller.identity.kind === "device" ? caller.identity._id : undefined;
    await engine.streams.takeOver(reader, [...(options.reader ? [options.reader] : []), ...(takesOver ? [""] : [])]);
    const resumption = { isOwn: options.resume && Boolean(options.reader || options.owner), takesOver };
    start(engine, reader, resumption).catch((error: unknown) => reader.close(asError(error)));

    for (let heartbeatAt = 0; !reader.closed; ) {
      const maySend = reader.hasDeliveries && sendQueue.maySend(reader);
      if (!maySend && clock.now() < heartbeatAt) {
        await reader.bell.wait(clock, heartbeatAt);
        // A commit's replies go out first, since posters wait for them before they send more.
        await setImmediate();
        continue;
      }
      const frame = maySend ? await reader.nextFrame() : [];
      holdings.add(frame);
      heartbeatAt = clock.now() + options.heartbeatMs;
      yield frame;
      if (maySend) sendQueue.leave(reader);
    }
    throw reader.closed;
  } finally {
    reader.close(new Refusal("UNAVAILABLE", "the stream has ended"));
  }
}

async function start(engine: Engine, reader: Reader, resumption: Resumption): Promise<void> {
  if (resumption.isOwn || resumption.takesOver) {
    reader.whenClosed(() => reader.onRoom?.());
    await resume(engine, reader, resumption, async () => {
      if (!reader.hasRoom && !reader.closed) {
        await new Promise<void>((resolve) => {
          reader.onRoom = resolve;
        });
      }
      return !reader.closed;
    });
  }
  reader.onRoom = () => engine.dispatcher.fillSoon(reader);
  await engine.dispatcher.look(reader);
}
