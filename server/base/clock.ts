export const second = 1000;
export const minute = 60 * second;
export const hour = 60 * minute;
export const day = 24 * hour;

/** The only source of time and timers in the server, so that tests can step it. */
export interface Clock {
  /** Whole milliseconds since the epoch. Never goes back. */
  now(): number;
  /** Calls back once `now()` has reached `time`. Returns a function that cancels. */
  at(time: number, callback: () => void): () => void;
}
