import type { Connection } from "./connection.ts";

/** Sends what it can. Resolves with false if the server has put something off, and throws if the link has failed. */
export type Drain = (closed: AbortSignal) => Promise<boolean>;

/** Runs a drain whenever there is work, one at a time, and again after a pause until it succeeds. */
export class Pump {
  readonly #connection: Connection;
  readonly #drain: Drain;
  readonly #onFailure: (error: unknown) => void;
  readonly #closing = new AbortController();
  readonly #onTried: (() => void)[] = [];
  #running: Promise<void> | undefined;
  #isDue = false;
  #hasFailed = false;
  #skip = new AbortController();

  constructor(connection: Connection, drain: Drain, onFailure: (error: unknown) => void) {
    this.#connection = connection;
    this.#drain = drain;
    this.#onFailure = onFailure;
  }

  /** There is new work. It does not hurry a link that has just failed. */
  kick(): void {
    if (this.#closing.signal.aborted) return;
    this.#isDue = true;
    if (!this.#hasFailed) this.#skip.abort();
    this.#running ??= Promise.resolve().then(() => this.#run());
  }

  /** Resolves after a try that starts now, however that goes. */
  async tryNow(): Promise<void> {
    if (this.#closing.signal.aborted) return;
    this.kick();
    this.#skip.abort();
    await new Promise<void>((resolve) => this.#onTried.push(resolve));
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#running;
  }

  async #run(): Promise<void> {
    const closed = this.#closing.signal;
    for (let failures = 0; this.#isDue && !closed.aborted; ) {
      const { woken } = this.#connection;
      const waiting = this.#onTried.splice(0);
      this.#isDue = false;
      this.#hasFailed = true;
      this.#skip = new AbortController();
      const isDrained = await this.#drain(closed).catch(this.#onFailure);
      this.#hasFailed = isDrained === undefined;
      for (const resolve of waiting) resolve();
      if (isDrained || woken.aborted) failures = 0;
      if (isDrained || (this.#isDue && !this.#hasFailed)) continue;
      this.#isDue = true;
      await this.#connection.pause(failures++, woken, this.#skip.signal, closed);
    }
    for (const resolve of this.#onTried.splice(0)) resolve();
    this.#running = undefined;
  }
}
