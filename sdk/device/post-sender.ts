import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { duration } from "../duration.ts";
import { MessageboxError } from "../error.ts";
import { type NewMessage, NewMessageSchema } from "../gen/messagebox/v1/message_pb.ts";
import { MessageService, type PostResult } from "../gen/messagebox/v1/message_service_pb.ts";
import { toPosted } from "../new-message.ts";
import { tryBatch } from "../try-batch.ts";
import type { Acceptances } from "./acceptances.ts";
import { decode, type Entry, toEntry } from "./entry.ts";
import type { FirstTries } from "./first-tries.ts";
import { damaged, isRefusal, park } from "./parking.ts";
import type { Parts } from "./parts.ts";
import type { Slot } from "./shelves.ts";

interface Outgoing {
  readonly slot: Slot;
  readonly entry: Entry;
  readonly message: NewMessage;
  /** Set if an earlier try may have been stored. */
  readonly firstTry: number | undefined;
}

const maxBatchEntries = 100;
/** Some ten seconds at 50 kbit/s. A larger entry travels alone. */
const maxBatchSize = 96 * 1024;
/** The server's limit for `queued_for`. */
const maxQueuedMs = 3660 * 86_400_000;
/** Less than this is the time that a post takes anyway. */
const minQueuedMs = 1000;

/** Sends the queued posts in order, a batch at a time. */
export class PostSender {
  readonly #parts: Parts;
  readonly #acceptances: Acceptances;
  readonly #tries: FirstTries;
  /** Lanes that the server has put off, as for a full mailbox. Each is tried with one entry until that passes. */
  readonly #putOff = new Set<string>();
  /** Halved by each failure, so that a link which holds only briefly still gets something through. */
  #batchEntries = maxBatchEntries;

  constructor(parts: Parts, acceptances: Acceptances, tries: FirstTries) {
    this.#parts = parts;
    this.#acceptances = acceptances;
    this.#tries = tries;
  }

  async drain(closed: AbortSignal): Promise<boolean> {
    const { store, shelves, connection } = this.#parts;
    const stopped = new Set<string>();
    await connection.check();
    if (this.#next(stopped).length === 0) return true;
    const drain = async (): Promise<void> => {
      await shelves.refresh();
      await this.#tries.load();
      while (this.#next(stopped).length > 0 && !closed.aborted) {
        await connection.check();
        await this.#send(await this.#read(this.#next(stopped), stopped), stopped);
      }
    };
    await store.exclusively("posts", drain, closed);
    return stopped.size === 0;
  }

  #next(stopped: ReadonlySet<string>): Slot[] {
    const { shelves, identity } = this.#parts;
    const closedLanes = new Set(stopped);
    const batch: Slot[] = [];
    let size = 0;
    for (const slot of shelves.on("posts").values()) {
      if (closedLanes.has(slot.lane) || !identity.owns(slot)) continue;
      size += slot.size;
      if (batch.length === this.#batchEntries || (batch.length > 0 && size > maxBatchSize)) break;
      batch.push(slot);
      if (this.#putOff.has(slot.lane)) closedLanes.add(slot.lane);
    }
    return batch;
  }

  async #read(slots: readonly Slot[], stopped: Set<string>): Promise<Outgoing[]> {
    const { shelves, clock } = this.#parts;
    const read = async (slot: Slot): Promise<Outgoing | []> => {
      const text = await shelves.read(slot);
      if (text === null) return [];
      const entry = toEntry(text);
      const message = decode(NewMessageSchema, entry.post);
      if (!message || !entry.made) {
        await this.#park(slot, entry, damaged());
        return [];
      }
      const ageMs = Math.min(clock.ageOf(entry.made), maxQueuedMs);
      const firstTry = entry.firstTry ?? this.#tries.of(slot.id, entry.made.earliest ?? 0);
      if (ageMs >= minQueuedMs) message.queuedFor = duration(ageMs);
      if (firstTry !== undefined) message.firstTryTime = timestampFromMs(firstTry);
      return { slot, entry, message, firstTry };
    };
    // An entry that cannot be read just now holds up its own lane, and no other.
    const skip = (slot: Slot, cause: unknown): [] => {
      stopped.add(slot.lane);
      this.#parts.onError(new MessageboxError("STORAGE_FAILED", `cannot read the queued post ${slot.id}`, true, cause));
      return [];
    };
    const all = await Promise.all(slots.map((slot) => read(slot).catch((cause: unknown) => skip(slot, cause))));
    const batch = all.flat().filter(({ slot }) => !stopped.has(slot.lane));
    // In one call, the refusal of one such post would be that of the later ones too.
    const requiring = batch.findIndex(({ message }) => message.requireRecipients);
    return requiring < 0 ? batch : batch.slice(0, requiring + 1);
  }

  async #send(batch: readonly Outgoing[], stopped: Set<string>): Promise<void> {
    if (batch.length === 0) return;
    const { connection, clock, identity } = this.#parts;
    for (const { slot, firstTry } of batch) this.#tries.mark(slot.id, firstTry ?? clock.earliestNow());
    await this.#tries.save();
    // An enrolment may have changed the key meanwhile.
    if (!connection.isConfirmed || !batch.every(({ slot }) => identity.owns(slot))) return;

    const request = { messages: batch.map(({ message }) => message) };
    const outcomes = await tryBatch<PostResult>(
      connection.rpc,
      MessageService.method.post,
      request,
      batch.length,
    ).catch(async (error: MessageboxError) => {
      // A call that is refused as a whole is halved until the entry at fault travels alone.
      if (batch.length === 1 && isRefusal(error)) return [error];
      this.#batchEntries = Math.ceil(batch.length / 2);
      await this.#clearUnstored(batch, () => error);
      throw error;
    });
    this.#batchEntries = Math.min(2 * this.#batchEntries, maxBatchEntries);
    await this.#clearUnstored(batch, (index) => outcomes[index]);

    const settling = batch.map(async (outgoing, index) => {
      const { lane } = outgoing.slot;
      if (await this.#settle(outgoing, outcomes[index] as PostResult | MessageboxError)) {
        if (!stopped.has(lane)) this.#putOff.delete(lane);
      } else {
        stopped.add(lane);
        this.#putOff.add(lane);
      }
    });
    await Promise.all(settling);
  }

  /** A first try that the server has turned down leaves no doubt. */
  async #clearUnstored(batch: readonly Outgoing[], outcomeAt: (index: number) => unknown): Promise<void> {
    const unstored = batch.filter(({ firstTry }, index) => {
      const outcome = outcomeAt(index);
      const isSure =
        outcome instanceof MessageboxError && /^(MAILBOX_FULL|OVERLOADED|UNAUTHENTICATED)$/.test(outcome.reason);
      return isSure && firstTry === undefined;
    });
    for (const { slot } of unstored) this.#tries.clear(slot.id);
    if (unstored.length > 0) await this.#tries.save();
  }

  /** Says whether the entry has left the queue. */
  async #settle({ slot, entry, firstTry }: Outgoing, outcome: PostResult | MessageboxError): Promise<boolean> {
    try {
      if (outcome instanceof MessageboxError) {
        if (!isRefusal(outcome)) return false;
        // Resending an entry of unknown outcome is the app's decision to risk a second copy.
        await this.#park(
          slot,
          { ...entry, firstTry: outcome.reason === "OUTCOME_UNKNOWN" ? undefined : firstTry },
          outcome,
        );
      } else {
        if (!outcome.id) return false;
        const posted = toPosted(outcome, entry.hasOwnKey === true);
        await this.#acceptances.announce(slot.id, posted, () => this.#remove(slot));
      }
      return true;
    } catch (error) {
      this.#parts.onError(error);
      return false;
    }
  }

  /** With the copy that a crash in the midst of parking has left. */
  async #remove(slot: Slot): Promise<void> {
    const { shelves } = this.#parts;
    const copy = shelves.on("parked").get(slot.id);
    if (copy) await shelves.remove(copy);
    await shelves.remove(slot);
  }

  async #park(slot: Slot, entry: Entry, error: MessageboxError): Promise<void> {
    await park(this.#parts, slot, entry, error);
    await this.#acceptances.announce(slot.id, error);
  }
}
