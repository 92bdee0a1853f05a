import { shareRuns } from "../base/batch.ts";
import { minute } from "../base/clock.ts";
import { addTraffic, trafficBetween } from "../mailbox/traffic.ts";
import { saveTraffic, type TrafficCount } from "../store/traffic-buckets.ts";
import type { Basics, Commit } from "./basics.ts";

/** Counts traffic in memory and saves it in bulk, so that statistics cost the hot path no write. */
export class TrafficMeter {
  readonly #basics: Basics;
  #unsaved = new Map<string, TrafficCount>();

  constructor(basics: Basics) {
    this.#basics = basics;
  }

  count({ mailbox, before, after }: Commit): void {
    const at = this.#basics.clock.now();
    const bucket = mailbox.id + Math.floor(at / minute);
    const traffic = trafficBetween(before, after);
    const counted = this.#unsaved.get(bucket);
    if (counted) addTraffic(counted.traffic, traffic);
    else this.#unsaved.set(bucket, { mailbox: mailbox.id, at, traffic });
  }

  /** Counts whose save fails are dropped, since a second try could add them twice. */
  readonly save: () => Promise<void> = shareRuns(async () => {
    const counts = [...this.#unsaved.values()];
    this.#unsaved = new Map();
    if (counts.length > 0) await saveTraffic(this.#basics.database, counts);
  });
}
