import { Batcher } from "../batcher.ts";
import type { Body } from "../content.ts";
import { MessageboxError } from "../error.ts";
import { type NewMessage, NewMessageSchema } from "../gen/messagebox/v1/message_pb.ts";
import { type Destination, type Posted, type PostOptions, toNewMessage } from "../new-message.ts";
import { randomId } from "../random-id.ts";
import type { Acceptances } from "./acceptances.ts";
import { type Entry, encode } from "./entry.ts";
import type { Parts } from "./parts.ts";
import type { Slot } from "./shelves.ts";
import { shortHash } from "./short-hash.ts";

export interface Queued {
  /** The entry's, on this device. The message gets its own when it is accepted. */
  readonly id: string;
  /**
   * Resolves once the server has stored the message. Rejects if it is parked, or with `CANCELLED` if the
   * device closes first, which leaves it queued.
   */
  readonly accepted: Promise<Posted>;
}

export interface QueueLimits {
  readonly maxEntries: number;
  readonly maxBytes: number;
}

interface Write {
  readonly place: Omit<Slot, "size">;
  readonly text: string;
}

/** In Base64: the server's 1 MiB and room for labels and names. The server is the judge of what comes close. */
const maxPostSize = 2 * 1024 * 1024;
const maxWritesAtOnce = 64;
const sequenceDigits = 10;

/** Puts posts into the queue, in the order of the calls. */
export class Outbox {
  readonly #parts: Parts;
  readonly #acceptances: Acceptances;
  readonly #limits: QueueLimits;
  readonly #writes: Batcher<Write, Slot>;
  /** Tells this tab's ids from another's. */
  readonly #suffix = shortHash(randomId());
  readonly #pending = { entries: 0, bytes: 0 };
  #sequence = 0;

  constructor(parts: Parts, acceptances: Acceptances, limits: QueueLimits) {
    this.#parts = parts;
    this.#acceptances = acceptances;
    this.#limits = limits;
    this.#writes = new Batcher({
      maxItems: maxWritesAtOnce,
      overflow: () => full("too many posts wait for the disk"),
      run: (writes) => this.#write(writes),
    });
    this.catchUp();
  }

  /** Makes new ids sort after the stored ones, even if the date has been set back since. */
  catchUp(): void {
    for (const id of this.#parts.shelves.on("posts").keys()) {
      this.#sequence = Math.max(this.#sequence, Number.parseInt(id.slice(0, sequenceDigits), 36) || 0);
    }
  }

  async post(destination: Destination, body: Body, options: PostOptions): Promise<Queued> {
    const message = toNewMessage(destination, body, { ...options, key: options.key || randomId() });
    const post = encode(NewMessageSchema, message);
    if (post.length > maxPostSize) throw new MessageboxError("LIMIT_EXCEEDED", "a message holds at most 1 MiB");
    const { shelves, clock } = this.#parts;
    const { maxEntries, maxBytes } = this.#limits;
    const text = JSON.stringify({ post, made: clock.moment(), hasOwnKey: Boolean(options.key) } satisfies Entry);
    if (shelves.on("posts").size + shelves.on("parked").size + this.#pending.entries >= maxEntries) {
      throw full(`it has its limit of ${maxEntries} entries (maxEntries)`);
    }
    if (shelves.size + this.#pending.bytes + text.length > maxBytes) {
      throw full(`this would pass its limit of ${maxBytes} bytes (maxBytes)`);
    }
    return this.append({ lane: laneOf(message), time: Date.now() }, text);
  }

  async append({ lane, time }: Pick<Slot, "lane" | "time">, text: string): Promise<Queued> {
    this.#sequence = Math.max(this.#sequence + 1, Date.now());
    const id = this.#sequence.toString(36).padStart(sequenceDigits, "0") + this.#suffix;
    const accepted = this.#acceptances.expect(id);
    this.#pending.entries += 1;
    this.#pending.bytes += text.length;
    try {
      await this.#writes.add({ place: { shelf: "posts", owner: this.#parts.identity.owner, lane, time, id }, text });
      return { id, accepted };
    } catch (error) {
      this.#acceptances.settle({ id, reason: "STORAGE_FAILED", message: "it was never queued" });
      throw error;
    } finally {
      this.#pending.entries -= 1;
      this.#pending.bytes -= text.length;
    }
  }

  flushed(): Promise<void> {
    return this.#writes.flushed();
  }

  async #write(writes: readonly Write[]): Promise<(Slot | Error)[]> {
    const { shelves } = this.#parts;
    const written = await Promise.all(
      writes.map(({ place, text }) => shelves.write(place, text).catch((error: Error) => error)),
    );
    for (const slot of written) if (!(slot instanceof Error)) shelves.show(slot);
    return written;
  }
}

/** Whatever may reach the same mailbox shares a lane: `./picks` and `lyon/picks`, and any two posts to feeds. */
function laneOf({ topic }: NewMessage): string {
  return shortHash(topic.slice(topic.indexOf("/") + 1).normalize());
}

function full(why: string): MessageboxError {
  return new MessageboxError("STORAGE_FULL", `the device's queue is full: ${why}`, true);
}
