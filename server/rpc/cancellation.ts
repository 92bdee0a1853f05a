/** An AbortController that makes its signal only when asked. Most calls never ask, and a signal costs more than they do. */
export class Cancellation {
  /** Set once the call is cancelled. */
  reason: Error | undefined;
  #controller: AbortController | undefined;
  #onCancel: (() => void) | undefined;

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.reason) this.#controller.abort(this.reason);
    return this.#controller.signal;
  }

  cancel(reason: Error): void {
    if (this.reason) return;
    this.reason = reason;
    this.#controller?.abort(reason);
    this.#onCancel?.();
  }

  /** Settles as `work` does, or resolves once the call is cancelled. For one wait at a time. */
  cutShort(work: Promise<unknown>): Promise<unknown> {
    return new Promise((resolve, reject) => {
      this.#onCancel = () => resolve(undefined);
      work.then(resolve, reject);
      if (this.reason) this.#onCancel();
    });
  }
}
