import type { Kept } from "./lease-keeper.ts";

/** More than can have deliveries on their way at once. */
const maxBroken = 10_000;

/** Holds back the deliveries of an ordered group, so that they are handled one after another. */
export class Turns {
  /** For each turn that has a delivery out, those behind it. */
  readonly #behind = new Map<string, Kept[]>();
  readonly #broken = new Set<string>();

  /** `late` means that an earlier delivery of its turn was given back, and this one must not overtake it. */
  admit(kept: Kept): "first" | "behind" | "late" {
    if (!kept.turn) return "first";
    if (this.#broken.has(kept.turn)) return "late";
    const behind = this.#behind.get(kept.turn);
    if (behind) behind.push(kept);
    else this.#behind.set(kept.turn, []);
    return behind ? "behind" : "first";
  }

  /** The delivery whose turn it is, now that this one has been handled. */
  next({ turn }: Kept): Kept | undefined {
    const next = turn ? this.#behind.get(turn)?.shift() : undefined;
    if (turn && !next) this.#behind.delete(turn);
    return next;
  }

  /** Ends the turn of a delivery that was not handled, and returns those behind it. */
  break({ turn, ackFirst }: Kept): Kept[] {
    if (!turn) return [];
    const behind = this.#behind.get(turn) ?? [];
    this.#behind.delete(turn);
    // Where a mailbox acks on read, a turn is the whole group, which goes on.
    if (!ackFirst) this.#broken.add(turn);
    for (const oldest of this.#broken) {
      if (this.#broken.size <= maxBroken) break;
      this.#broken.delete(oldest);
    }
    return behind;
  }

  takeAll(): Kept[] {
    return [...this.#behind.values()].flatMap((behind) => behind.splice(0));
  }
}
