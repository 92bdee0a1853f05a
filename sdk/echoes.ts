import { hasReason } from "./error.ts";

/** Bounded, so that two programs with one reader id do not take it from each other for ever. */
const maxAbandoned = 3;

/** A call that was given up may still reach the server, and then supersedes the one that replaced it. */
export class Echoes {
  #abandoned = 0;

  /** To be told of each failed call. Says whether an abandoned one may be its cause. */
  explain(error: unknown, wasAnswered: boolean): boolean {
    if (hasReason(error, "SUPERSEDED")) return this.#abandoned-- > 0;
    if (!wasAnswered) this.#abandoned = Math.min(this.#abandoned + 1, maxAbandoned);
    return false;
  }
}
