import { hour } from "../base/clock.ts";
import { Refusal } from "../base/refusal.ts";
import { amountOf, type Leased } from "../delivery/leased.ts";
import type { Engine } from "../delivery/parts.ts";
import type { Reader } from "../delivery/reader.ts";
import { stepLeased } from "../delivery/step-leased.ts";
import { giveBack } from "../mailbox/receipt-rules.ts";
import type { ListenerRecord } from "../store/listener-record.ts";
import { Batches } from "./batches.ts";
import type { Health } from "./health.ts";
import type { ListenerClient } from "./listener-client.ts";
import type { Pace } from "./pace.ts";
import { settleBatch } from "./settle-batch.ts";

export interface Push {
  readonly engine: Engine;
  readonly listener: ListenerRecord;
  readonly reader: Reader;
  readonly client: ListenerClient;
  readonly health: Health;
  readonly pace: Pace;
}

export interface Failure {
  readonly error: string;
  readonly retryAfterMs: number;
}

const ended = new Refusal("UNAVAILABLE", "the push has ended");

/**
 * Sends what the reader gets, until the listener fails or the reader closes. It returns the failure, if
 * any, once every request has ended and the unsent messages are given back.
 */
export async function push(parts: Push): Promise<Failure | undefined> {
  const { engine, listener, reader, client, health, pace } = parts;
  const { clock, dispatcher, editor, log } = engine;
  const batches = new Batches();
  const unsettled = new Set<Promise<void>>();
  const failures: Failure[] = [];
  let inFlight = 0;

  async function send(batch: readonly Leased[]): Promise<void> {
    if (!batch.every((message) => isFit(parts, message))) return void (await stepLeased(editor, batch, giveBack));
    inFlight += 1;
    const verdict = await client.call(batch);
    inFlight -= 1;
    if (verdict.kind === "accepted") pace.quicken(batch.length, clock.now());
    else if (verdict.kind === "unfit") pace.halve(batch.length);
    else failures.push(verdict);
    if (failures.length > 0) reader.close(ended);
    reader.bell.ring();
    await settleBatch(editor, batch, verdict);
    if (verdict.kind === "accepted" && failures.length === 0) await health.succeeded();
  }

  function start(batch: readonly Leased[]): void {
    const sending: Promise<void> = send(batch)
      .catch((err: unknown) => log.warn({ err, listener: listener.name }, "storing a listener's answer failed"))
      .then(() => {
        unsettled.delete(sending);
        reader.free(amountOf(batch));
        // The pace may have made room as well.
        dispatcher.fillSoon(reader);
      });
    unsettled.add(sending);
  }

  try {
    reader.onRoom = () => dispatcher.fillSoon(reader);
    await dispatcher.look(reader);
    while (!reader.closed) {
      const arrived: Leased[] = [];
      while (reader.hasDeliveries) arrived.push(...(await reader.nextFrame()));
      batches.add(arrived);
      const dueAt = inFlight < pace.requests ? batches.dueAt(pace.batchSize, listener.batchWaitMs) : Infinity;
      if (reader.closed) break;
      if (dueAt > clock.now()) await reader.bell.wait(clock, Math.min(dueAt, clock.now() + hour));
      else if (isCurrent(parts)) start(batches.take(pace.batchSize));
      else break;
    }
  } finally {
    reader.close(ended);
    await Promise.all(unsettled);
    await stepLeased(editor, batches.takeAll(), giveBack);
  }
  const [first] = failures;
  return first && { ...first, retryAfterMs: Math.max(...failures.map(({ retryAfterMs }) => retryAfterMs)) };
}

/** A lease rests on a fresh cache, so nothing that is posted after an admin's change goes out the old way. */
export function isCurrent({ reader, listener }: Pick<Push, "reader" | "listener">): boolean {
  return reader.caller.account.listenerOf(listener.mailboxId)?.revision === listener.revision;
}

/** A lease that ended during its request would let another request overtake it. */
function isFit({ engine, reader, listener }: Push, message: Leased): boolean {
  const now = engine.clock.now();
  return reader.mayHandOut(message, now) && (message.run.lease?.endsAt ?? 0) - now >= listener.timeoutMs;
}
