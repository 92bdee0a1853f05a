import type { Delivery } from "../delivery.ts";
import { MessageboxError } from "../error.ts";
import type * as wire from "../gen/messagebox/v1/message_pb.ts";
import { MessageService } from "../gen/messagebox/v1/message_service_pb.ts";
import type { Frame, Intake } from "../intake.ts";
import type { ReceiptCalls, Receipts } from "../receipts.ts";
import { type Sources, toMailboxes } from "../sources.ts";
import { type Handler, type SubscribeOptions, Subscription } from "../subscription.ts";
import type { Answers } from "./answers.ts";
import type { Parts } from "./parts.ts";
import { Receiver } from "./receiver.ts";
import { shortHash } from "./short-hash.ts";
import type { Unlock } from "./storage.ts";

/** The reader id is the device's own, and the heartbeat is set when it is opened. */
export type DeviceSubscribeOptions = Omit<SubscribeOptions, "reader" | "heartbeat">;

/** How long a single round waits for another tab to stop reading the same mailboxes. */
const lockPatienceMs = 5000;

/** A device's subscriptions. Their acks go through the queue, and they run no message that is finished. */
export class Inbox {
  readonly #parts: Parts;
  readonly #receipts: Receipts;
  readonly #answers: Answers;
  readonly #flushAnswers: () => Promise<void>;
  readonly #open = new Map<string, Subscription>();
  /** By message id, the handlers that have started and whose answer is not stored yet. */
  readonly #running = new Map<string, Promise<unknown>>();

  constructor(parts: Parts, receipts: Receipts, answers: Answers, flushAnswers: () => Promise<void>) {
    this.#parts = parts;
    this.#receipts = receipts;
    this.#answers = answers;
    this.#flushAnswers = flushAnswers;
  }

  /** With `isOnce` it ends by itself when nothing more is waiting, or at the first failure. */
  subscribe(sources: Sources, handler: Handler, options: DeviceSubscribeOptions, isOnce = false): Subscription {
    const { store, shelves, identity, connection } = this.#parts;
    const { topics, feed } = toMailboxes(sources);
    // The server allows a device one stream on its feed, whatever else that stream reads.
    const name = feed ? "feed" : shortHash(topics.sort().join("\n"));
    if (this.#open.has(name)) throw new MessageboxError("IN_USE", "the device reads this already; stop that first");
    const reader = `${identity.reader}.${name}`;
    const [answers, flush, parts] = [this.#answers, this.#flushAnswers, this.#parts];
    let unlock: Unlock | undefined;

    const intake: Intake = {
      reader,
      callsFor: (delivery) => this.#callsFor(delivery),
      letGo: () => this.#letGo(reader),
      async *frames(demand, stopped): AsyncGenerator<Frame> {
        const giveUp = isOnce ? setTimeout(() => subscription.stop(), lockPatienceMs) : undefined;
        try {
          unlock = await store.lock(`read:${name}`, stopped).finally(() => clearTimeout(giveUp));
          await shelves.refresh();
          const receiver = new Receiver(parts, answers, demand, stopped);
          yield* isOnce ? receiver.once(flush) : receiver.forEver();
        } catch (error) {
          if (!stopped.aborted) throw error;
        }
      },
    };
    const { concurrency = 16, maxUnacked = concurrency, onError = parts.onError } = options;
    const settings = { ...options, onError, concurrency, maxUnacked, heartbeat: connection.heartbeatMs };
    const subscription = new Subscription(intake, sources, (delivery) => this.#handleOnce(delivery, handler), settings);
    const forget = (): void => {
      this.#open.delete(name);
      unlock?.();
    };
    this.#open.set(name, subscription);
    subscription.closed.then(forget, forget);
    return subscription;
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#open.values()].map((subscription) => subscription.stop()));
  }

  /** Resolves once the handlers that are running now have ended. */
  async handled(): Promise<void> {
    await Promise.all(this.#running.values());
  }

  /** A message can return under a new lease while its handler is still at work. */
  #handleOnce(delivery: Delivery, handler: Handler): Promise<void> {
    const { id } = delivery;
    const handling = this.#handleAfter(this.#running.get(id), delivery, handler);
    const over: Promise<unknown> = handling
      .catch(() => {})
      .then(() => this.#running.get(id) === over && this.#running.delete(id));
    this.#running.set(id, over);
    return handling;
  }

  async #handleAfter(before: Promise<unknown> | undefined, delivery: Delivery, handler: Handler): Promise<void> {
    await before;
    const earlier = await this.#answers.earlier(delivery.id);
    if (earlier?.case === "response") await delivery.respond(earlier.value.body.value, earlier.value);
    else if (earlier?.case === "refusal") await delivery.refuse(earlier.value);
    else if (delivery.isLost) await delivery.release();
    else if (!earlier && !this.#answers.has(delivery.id, delivery.receipt)) await handler(delivery);
    await (delivery.settling ?? delivery.ack());
  }

  #callsFor({ message, ackFirst }: wire.Delivery): ReceiptCalls {
    const receipts = this.#receipts;
    // At most once means that the server has the ack before the handler starts.
    if (ackFirst || !message) return receipts;
    return {
      ack: (receipt) => this.#answers.add(message.id, receipt),
      respond: (receipt, answer) => this.#answers.add(message.id, receipt, answer),
      release: (receipt, how) => receipts.release(receipt, how),
      extend: (receipt, lease) => receipts.extend(receipt, lease),
    };
  }

  /** Not while an ack is queued, whose message would go to another reader. The next start resumes the rest. */
  async #letGo(reader: string): Promise<void> {
    const { connection } = this.#parts;
    if (connection.state === "online") await this.#flushAnswers();
    if (connection.state !== "online" || this.#answers.waiting.length > 0) return;
    await connection.rpc.call(MessageService.method.release, { reader });
  }
}
