/** The slowest link that is waited for, 16 kbit/s, in bytes a millisecond. */
const slowestRate = 2;
/** A transfer above this is too dear to start again on a mere hint. */
const largeBytes = 128 * 1024;
const quietMs = 2000;

/** One HTTP call, which is given up when it has been silent for too long. Slowness alone never ends it. */
export class Exchange {
  readonly #controller = new AbortController();
  #timer: ReturnType<typeof setTimeout> | undefined;
  #heardAt = 0;
  #patienceMs = 0;
  #unseenBytes = 0;
  /** Why it was given up. */
  failure: string | undefined;
  /** It was given up on a hint, which is no news of the link. */
  isReplaced = false;

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** Starts the silence anew. `unseenBytes` are on their way where fetch does not show their progress. */
  waitFor(patienceMs: number, unseenBytes = 0): void {
    this.#heardAt = performance.now();
    this.#patienceMs = patienceMs;
    this.#unseenBytes = 0;
    this.expect(unseenBytes);
  }

  expect(unseenBytes: number): void {
    this.#unseenBytes = Math.max(this.#unseenBytes, unseenBytes);
    const limitMs = Math.round(this.#patienceMs + this.#unseenBytes / slowestRate);
    this.#afterSilence(limitMs, () => this.end(`no answer for ${limitMs} ms`));
  }

  /** For a change of network, after which a connection that is or stays quiet is most likely dead. */
  endIfQuiet(): void {
    if (this.#unseenBytes >= largeBytes) return;
    this.#afterSilence(quietMs, () => {
      this.isReplaced = true;
      this.end();
    });
  }

  end(failure?: string): void {
    this.failure ??= failure;
    clearTimeout(this.#timer);
    this.#controller.abort();
  }

  #afterSilence(ms: number, giveUp: () => void): void {
    clearTimeout(this.#timer);
    if (!this.signal.aborted) this.#timer = setTimeout(giveUp, Math.max(0, this.#heardAt + ms - performance.now()));
  }
}
