import { toMs } from "../../sdk/duration.ts";

/** A clock that moves only when a test says so. */
export class SteppedClock {
  #now;
  #timers = new Set();

  constructor(start = Date.now()) {
    this.#now = start;
  }

  get timers() {
    return this.#timers.size;
  }

  now() {
    return this.#now;
  }

  at(time, callback) {
    const timer = { time, callback };
    this.#timers.add(timer);
    if (time <= this.#now) setImmediate(() => this.#fire(timer));
    return () => this.#timers.delete(timer);
  }

  advance(duration) {
    this.#now += toMs(duration);
    const due = [...this.#timers].filter(({ time }) => time <= this.#now).sort((a, b) => a.time - b.time);
    for (const timer of due) this.#fire(timer);
  }

  #fire(timer) {
    if (this.#timers.delete(timer)) timer.callback();
  }
}
