import { shareRuns } from "../base/batch.ts";
import { second } from "../base/clock.ts";
import { groupBy } from "../base/group-by.ts";
import { limits } from "../mailbox/limits.ts";
import type { IdentityRecord } from "../store/directory-records.ts";
import { saveSightings } from "../store/endpoint-queries.ts";
import type { Basics } from "./basics.ts";
import type { Dispatcher } from "./dispatcher.ts";

interface Seen {
  readonly id: string;
  readonly at: number;
  readonly appVersion: string | undefined;
}

/** Lets all who were seen in one second share a write. */
const toSecond = (at: number): number => at - (at % second);

/** Notes when endpoints were last seen, and saves that in a few writes however many they are. */
export class Presence {
  readonly #basics: Basics;
  readonly #dispatcher: Dispatcher;
  #unsaved = new Map<string, Seen>();
  #saving = new Map<string, Seen>();

  constructor(basics: Basics, dispatcher: Dispatcher) {
    this.#basics = basics;
    this.#dispatcher = dispatcher;
  }

  see(id: string, appVersion?: string): void {
    const version = appVersion?.slice(0, limits.labelBytes) || this.#unsaved.get(id)?.appVersion;
    this.#unsaved.set(id, { id, at: this.#basics.clock.now(), appVersion: version });
  }

  /** Adds what is not saved yet to the endpoints that `read` gives, so that no reader waits for a whole fleet's save. */
  async withLatest(read: () => Promise<IdentityRecord[]>): Promise<IdentityRecord[]> {
    const recent = [this.#saving, this.#unsaved];
    return (await read()).map((stored) => {
      const endpoint = { ...stored };
      for (const { at, appVersion } of recent.flatMap((seen) => seen.get(stored._id) ?? [])) {
        if (toSecond(at) < (endpoint.lastSeenAt ?? 0)) continue;
        endpoint.lastSeenAt = toSecond(at);
        endpoint.appVersion = appVersion ?? endpoint.appVersion;
      }
      return endpoint;
    });
  }

  readonly save: () => Promise<void> = shareRuns(async () => {
    const groups = groupBy(this.#unsaved.values(), ({ at, appVersion }) => `${toSecond(at)} ${appVersion ?? ""}`);
    this.#saving = this.#unsaved;
    this.#unsaved = new Map();
    const sightings = [...groups.values()].map((group) => ({
      ...group[0],
      at: toSecond(group[0].at),
      ids: group.map(({ id }) => id),
    }));
    if (sightings.length > 0) await saveSightings(this.#basics.database, sightings);
  });

  /** An open stream counts as being seen. */
  readonly saveWithConnected = (): Promise<void> => {
    for (const id of this.#dispatcher.connectedIds()) this.see(id);
    return this.save();
  };
}
