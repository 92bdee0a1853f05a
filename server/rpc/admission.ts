import { LRUCache } from "lru-cache";
import { type Clock, second } from "../base/clock.ts";
import { Refusal } from "../base/refusal.ts";
import type { Caller } from "../directory/account.ts";
import { type LimitName, limits } from "../mailbox/limits.ts";

/** What is under way for an endpoint, an account or the whole server. */
interface Load {
  calls: number;
  streams: number;
  bytes: number;
}

/** One call's part of the load. */
export interface Place {
  /** Throws if there is no room. */
  grow(bytes: number): void;
  /** It may be called twice. */
  leave(): void;
}

type Bounds = Partial<Record<keyof Load, LimitName>>;

const bounds = {
  device: { calls: "callsPerDevice", streams: "streamsPerDevice", bytes: "bytesPerEndpoint" },
  backend: { calls: "callsPerBackend", bytes: "bytesPerEndpoint" },
  account: { calls: "callsPerAccount", bytes: "bytesPerAccount" },
  server: { calls: "callsPerServer", bytes: "bytesPerServer" },
} as const satisfies Record<string, Bounds>;

/** An endpoint that has been quiet may spend this much of its rate at once. */
const burstMs = 10 * second;

/** Refuses a call at once when its endpoint, its account or the server has too much under way. */
export class Admission {
  readonly #clock: Clock;
  readonly #loads = new Map<string, Load>();
  /** By endpoint: when the calls that it has made are paid for, at its rate. */
  readonly #paidAt = new LRUCache<string, number>({ max: 200_000 });

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** For a call that is about to be handled. */
  enter(caller: Caller, call: Omit<Load, "calls">): Place {
    const place = this.reserve(caller, call);
    try {
      this.#pay(
        caller.identity._id,
        caller.identity.kind === "device" ? "deviceCallsPerSecond" : "backendCallsPerSecond",
      );
      return place;
    } catch (error) {
      place.leave();
      throw error;
    }
  }

  /** For one whose request is still arriving. */
  reserve({ identity, account }: Caller, call: Omit<Load, "calls">): Place {
    const held: Load = { calls: 0, streams: 0, bytes: 0 };
    const scopes: [string, Bounds][] = [
      [identity._id, identity.kind === "device" ? bounds.device : bounds.backend],
      [account.id, bounds.account],
      ["", bounds.server],
    ];
    const take = (added: Load): void => {
      for (const [id, bound] of scopes) checkRoom(this.#loads.get(id), added, bound);
      for (const [id] of scopes) this.#change(id, added, 1);
      add(held, added, 1);
    };
    take({ calls: 1, ...call });
    return {
      grow: (bytes) => take({ calls: 0, streams: 0, bytes }),
      leave: () => {
        for (const [id] of scopes.splice(0)) this.#change(id, held, -1);
      },
    };
  }

  #pay(id: string, rate: LimitName): void {
    const now = this.#clock.now();
    // In units of one call, which keeps the sum whole.
    const [present, burst] = [now * (limits[rate] / second), burstMs * (limits[rate] / second)];
    const paidAt = Math.max(this.#paidAt.get(id) ?? 0, present) + 1;
    if (paidAt > present + burst) throw overloaded(rate);
    this.#paidAt.set(id, paidAt);
  }

  #change(id: string, by: Load, sign: 1 | -1): void {
    const load = add(this.#loads.get(id) ?? { calls: 0, streams: 0, bytes: 0 }, by, sign);
    if (load.calls > 0) this.#loads.set(id, load);
    else this.#loads.delete(id);
  }
}

function add(load: Load, { calls, streams, bytes }: Load, sign: 1 | -1): Load {
  load.calls += sign * calls;
  load.streams += sign * streams;
  load.bytes += sign * bytes;
  return load;
}

function checkRoom(load: Load | undefined, added: Load, bound: Bounds): void {
  for (const measure of ["calls", "streams", "bytes"] as const) {
    const limit = bound[measure];
    if (load && limit && load[measure] + added[measure] > limits[limit]) throw overloaded(limit);
  }
}

function overloaded(limit: LimitName): Refusal {
  return new Refusal("OVERLOADED", `the limit of ${limits[limit]} (${limit}) is reached; try again shortly`);
}
