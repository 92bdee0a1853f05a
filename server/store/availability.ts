import type { MongoClient, TopologyDescription } from "mongodb";
import { second } from "../base/clock.ts";
import type { Log } from "../base/log.ts";
import { Refusal } from "../base/refusal.ts";

/** Calls ride out an election that is quicker than this. */
const graceMs = 2 * second;

/** Knows from the driver's monitor when there is no primary, so that calls need not each wait to find out. */
export class Availability {
  /** Why calls cannot be served, while they cannot. */
  outage: Refusal | undefined;
  readonly #log: Log;
  readonly #waiting = new Set<(outage: Refusal) => void>();
  #timer: NodeJS.Timeout | undefined;
  #isFinal = false;

  constructor(client: MongoClient, log: Log) {
    this.#log = log;
    client.on("topologyDescriptionChanged", ({ newDescription }) => this.#changed(newDescription));
  }

  /** Settles as `work` does, unless an outage begins first. The work then goes on, unheard. */
  guard<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.outage) return Promise.reject(this.outage);
    return new Promise((resolve, reject) => {
      this.#waiting.add(reject);
      work()
        .then(resolve, reject)
        .finally(() => this.#waiting.delete(reject));
    });
  }

  /** For a database that this server must not touch again. */
  end(why: string): void {
    if (!this.#isFinal) this.#begin(why);
    this.#isFinal = true;
  }

  #changed({ servers }: TopologyDescription): void {
    if (this.#isFinal) return;
    if (![...servers.values()].some(({ isWritable }) => isWritable)) {
      const why = "the database is unavailable; a write may or may not have been stored";
      this.#timer ??= setTimeout(() => this.#begin(why), graceMs).unref();
      return;
    }
    clearTimeout(this.#timer);
    if (this.outage) this.#log.info("the database is back");
    this.#timer = this.outage = undefined;
  }

  /** Before the client is closed, which looks like an outage. */
  stop(): void {
    this.#isFinal = true;
    clearTimeout(this.#timer);
  }

  #begin(why: string): void {
    this.#log.warn(why);
    this.outage = new Refusal("UNAVAILABLE", why);
    for (const reject of this.#waiting) reject(this.outage);
    this.#waiting.clear();
  }
}
