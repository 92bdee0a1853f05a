import { randomId } from "../base/random-id.ts";
import { Refusal } from "../base/refusal.ts";
import type { Directory } from "../directory/directory.ts";
import type { Holder } from "../mailbox/run.ts";
import type { StreamOpened } from "../store/change-documents.ts";
import type { Reader } from "./reader.ts";

/**
 * Lets a reader's new call end its older ones on every server, so that a connection which died
 * unnoticed takes no more messages. The change log's order says which is the newest.
 */
export class StreamRegistry {
  readonly #directory: Directory;
  /** By stream id, until the log shows it. */
  readonly #opening = new Map<string, Reader>();
  /** By endpoint and reader id. */
  readonly #current = new Map<string, Set<Reader>>();

  constructor(directory: Directory) {
    this.#directory = directory;
  }

  /** Ends the endpoint's other calls under these reader ids. The empty id stands for its feed. */
  async takeOver(reader: Reader, readerIds: readonly string[]): Promise<void> {
    if (reader.closed) return;
    const announced = readerIds.map((readerId) => {
      const opened = newStreamOf({ ...reader.options.holder, reader: readerId });
      this.#opening.set(opened.stream, reader);
      reader.whenClosed(() => this.#opening.delete(opened.stream));
      return this.#directory.announce(opened);
    });
    await Promise.all(announced);
  }

  /** For a call that ends no other, and so costs no write, but that a later one can end. */
  join(reader: Reader): void {
    if (reader.options.holder.reader) this.#add(keyOf(reader.options.holder), reader);
  }

  /** Supersedes the holder's calls with one that no server has. */
  end(holder: Holder): Promise<void> {
    return this.#directory.announce(newStreamOf(holder));
  }

  opened({ reader: key, stream }: StreamOpened): void {
    for (const older of this.#current.get(key) ?? []) {
      older.close(new Refusal("SUPERSEDED", "this reader has opened a newer stream"));
    }
    const local = this.#opening.get(stream);
    if (local) this.#add(key, local);
    this.#opening.delete(stream);
  }

  #add(key: string, reader: Reader): void {
    const readers = (this.#current.get(key) ?? new Set()).add(reader);
    this.#current.set(key, readers);
    reader.whenClosed(() => {
      if (readers.delete(reader) && readers.size === 0) this.#current.delete(key);
    });
  }
}

function keyOf({ endpointId, reader }: Holder): string {
  return `${endpointId}:${reader}`;
}

function newStreamOf(holder: Holder): StreamOpened {
  return { kind: "stream", reader: keyOf(holder), stream: randomId() };
}
