import { create } from "@bufbuild/protobuf";
import { MessageboxError } from "../error.ts";
import { MessageService, type RespondRequest, RespondRequestSchema } from "../gen/messagebox/v1/message_service_pb.ts";
import type { Answer, Receipts } from "../receipts.ts";
import { tryBatch } from "../try-batch.ts";
import { decode, type Entry, encode, toEntry } from "./entry.ts";
import { isRefusal, park } from "./parking.ts";
import type { Parts } from "./parts.ts";
import type { Slot } from "./shelves.ts";
import { shortHash } from "./short-hash.ts";

interface Stored {
  readonly slot: Slot;
  readonly entry: Entry;
  readonly request: RespondRequest;
}

const maxBatchAcks = 100;
const maxWaiting = 10_000;
/** Of the answers that came too late for their lease, and of the receipts that were last answered. */
const maxRemembered = 1000;
const maxRememberedSize = 4 * 1024 * 1024;

/**
 * Queues acks and responses on disk and sends them. They are also the record of what the device has finished:
 * once the server has one, its message cannot come again.
 */
export class Answers {
  readonly #parts: Parts;
  readonly #receipts: Receipts;
  /** A copy may still be on its way when its ack has been confirmed. */
  readonly #recent = new Set<string>();

  constructor(parts: Parts, receipts: Receipts) {
    this.#parts = parts;
    this.#receipts = receipts;
  }

  get waiting(): Slot[] {
    const { shelves, identity } = this.#parts;
    return [...shelves.on("answers").values()].filter((slot) => identity.owns(slot));
  }

  /** Without an answer it is an ack. */
  async add(id: string, receipt: string, answer?: Answer): Promise<void> {
    const { shelves, identity } = this.#parts;
    const request = create(RespondRequestSchema, { receipt, answer });
    const text = JSON.stringify({ answer: encode(RespondRequestSchema, request) } satisfies Entry);
    // The lane keeps the entries for two leases of one message apart.
    const place = { shelf: "answers", owner: identity.owner, lane: shortHash(receipt), time: Date.now(), id } as const;
    const isStored =
      shelves.on("answers").size < maxWaiting &&
      (await shelves.put(place, text).then(
        () => true,
        () => false,
      ));
    // With no room on the disk, the server may still be within reach.
    if (!isStored) await (answer ? this.#receipts.respond(receipt, answer) : this.#receipts.ack(receipt));
    this.#recent.add(receipt);
    for (const oldest of this.#recent) {
      if (this.#recent.size <= maxRemembered) break;
      this.#recent.delete(oldest);
    }
  }

  /** Whether this very lease has been answered. */
  has(id: string, receipt: string): boolean {
    return this.#recent.has(receipt) || this.#find("answers", id)?.lane === shortHash(receipt);
  }

  /** How the device has finished the message under an earlier lease, if it has. */
  async earlier(id: string): Promise<RespondRequest["answer"] | undefined> {
    // In this order, because that is the way in which an entry moves.
    for (const shelf of ["answers", "finished"] as const) {
      const slot = this.#find(shelf, id);
      const stored = slot && (await this.#read(slot));
      if (stored) return stored.request.answer;
    }
    return undefined;
  }

  async drain(closed: AbortSignal): Promise<boolean> {
    const { store, shelves, connection } = this.#parts;
    if (shelves.on("answers").size === 0) return true;
    await connection.check();
    const putOff = new Set<string>();
    const drain = async (): Promise<void> => {
      await shelves.refresh();
      while (!closed.aborted) {
        await connection.check();
        const slots = this.waiting.filter(({ id }) => !putOff.has(id)).slice(0, maxBatchAcks);
        if (slots.length === 0) return;
        for (const id of await this.#send(slots)) putOff.add(id);
      }
    };
    await store.exclusively("answers", drain, closed);
    return putOff.size === 0;
  }

  #find(shelf: "answers" | "finished", id: string): Slot | undefined {
    const slot = this.#parts.shelves.on(shelf).get(id);
    return slot && this.#parts.identity.owns(slot) ? slot : undefined;
  }

  async #read(slot: Slot): Promise<Stored | undefined> {
    const text = await this.#parts.shelves.read(slot).catch(() => "");
    if (text === null) return undefined;
    const entry = toEntry(text);
    const request = decode(RespondRequestSchema, entry.answer);
    // Without its answer the message is delivered again, and nothing is lost.
    if (!request) await this.#parts.shelves.remove(slot);
    return request && { slot, entry, request };
  }

  /** Gives the ids that the server has put off. Responses are read one by one, since each can be large. */
  async #send(slots: readonly Slot[]): Promise<string[]> {
    const { rpc } = this.#parts.connection;
    const { ack, respond } = MessageService.method;
    const acks: Stored[] = [];
    const putOff: string[] = [];
    const settle = async (stored: Stored, outcome: unknown): Promise<void> => {
      const error = outcome instanceof MessageboxError ? outcome : undefined;
      if (error && !isRefusal(error)) putOff.push(stored.slot.id);
      else await this.#settle(stored, error);
    };
    for (const slot of slots) {
      const stored = await this.#read(slot);
      if (!stored?.request.answer.case) {
        if (stored) acks.push(stored);
        continue;
      }
      const outcome = await rpc.call(respond, stored.request).catch((error: MessageboxError) => {
        if (isRefusal(error) || error.reason === "INTERNAL") return error;
        throw error;
      });
      await settle(stored, outcome);
    }
    if (acks.length > 0) {
      const outcomes = await tryBatch(rpc, ack, { receipts: acks.map(({ request }) => request.receipt) }, acks.length);
      await Promise.all(acks.map((stored, index) => settle(stored, outcomes[index])));
    }
    return putOff;
  }

  async #settle({ slot, entry, request }: Stored, refusal: MessageboxError | undefined): Promise<void> {
    const { shelves } = this.#parts;
    if (refusal?.reason === "TAKEN_OVER") {
      await shelves.move(slot, "finished", JSON.stringify(entry)).catch(() => shelves.remove(slot));
      let size = 0;
      for (const [age, each] of [...shelves.on("finished").values()].reverse().entries()) {
        size += each.size;
        if (age >= maxRemembered || size > maxRememberedSize) await shelves.remove(each);
      }
      return;
    }
    const finished = this.#find("finished", slot.id);
    if (finished) await shelves.remove(finished);
    // Or the request would come back with every lease, and its handler make the same response.
    if (refusal?.reason === "LIMIT_EXCEEDED") {
      await this.#receipts.release(request.receipt, { error: refusal.message, reject: true }).catch(() => {});
    }
    // An ack is refused only for a message that has gone, so there is nothing to keep.
    if (refusal && request.answer.case) await park(this.#parts, slot, entry, refusal);
    else await shelves.remove(slot);
  }
}
