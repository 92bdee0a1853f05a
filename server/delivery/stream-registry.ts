import { randomId } from "../base/random-id.ts";
import { Refusal } from "../base/refusal.ts";
import type { Directory } from "../directory/directory.ts";
import type { Holder } from "../mailbox/run.ts";
import type { StreamOpened } from "../store/change-documents.ts";
import type { Reader } from "./reader.ts";

/** Keeps one stream per reader id across all servers. The change log's order says which is the newest. */
export class StreamRegistry {
  readonly #directory: Directory;
  /** By stream id, until the log shows it. */
  readonly #opening = new Map<string, Reader>();
  /** By endpoint and reader id. */
  readonly #current = new Map<string, Reader>();

  constructor(directory: Directory) {
    this.#directory = directory;
  }

  async register(reader: Reader, cleanUps: (() => void)[]): Promise<void> {
    const opened = newStreamOf(reader.options.holder);
    this.#opening.set(opened.stream, reader);
    cleanUps.push(() => {
      this.#opening.delete(opened.stream);
      if (this.#current.get(opened.reader) === reader) this.#current.delete(opened.reader);
    });
    await this.#directory.announce(opened);
  }

  /** Supersedes the holder's stream with one that no server has. */
  end(holder: Holder): Promise<void> {
    return this.#directory.announce(newStreamOf(holder));
  }

  opened({ reader, stream }: StreamOpened): void {
    this.#current.get(reader)?.close(new Refusal("SUPERSEDED", "this reader has opened a newer stream"));
    const local = this.#opening.get(stream);
    if (local) this.#current.set(reader, local);
    this.#opening.delete(stream);
  }
}

function newStreamOf({ endpointId, reader }: Holder): StreamOpened {
  return { kind: "stream", reader: `${endpointId}:${reader}`, stream: randomId() };
}
