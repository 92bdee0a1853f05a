export interface BatcherOptions<Item, Result> {
  /** Gives one result per item, in order. An `Error` fails its item; throwing fails them all. */
  run(items: Item[]): Promise<readonly (Result | Error)[]>;
  maxItems: number;
  /** A batch stops growing at this size. A larger item travels alone. */
  maxBytes?: number;
  bytesOf?(item: Item): number;
  /** Lets a large next batch leave before the callers of this one are woken, so that their work overlaps its journey. */
  sendsFirst?: boolean;
  /** Awaited before each run, so that what is about to be added joins it. Default: one microtask. */
  gather?(): Promise<unknown>;
  /** The error for an item that finds the queue full. */
  overflow(): Error;
}

interface Queued<Item, Result> {
  item: Item;
  bytes: number;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

const minOverlapped = 200;
const maxQueuedItems = 100_000;
const maxQueuedBytes = 256 * 1024 * 1024;

/** Group commit: runs at once when idle, and what arrives during a run forms the next one. */
export class Batcher<Item, Result> {
  readonly #options: BatcherOptions<Item, Result>;
  readonly #queue: Queued<Item, Result>[] = [];
  #queuedBytes = 0;
  #running: Promise<void> | undefined;
  readonly #unsettled: [Queued<Item, Result>[], readonly unknown[]][] = [];
  #added = 0;
  #finished = 0;
  readonly #flushes: { added: number; resolve(): void }[] = [];

  constructor(options: BatcherOptions<Item, Result>) {
    this.#options = options;
  }

  add(item: Item): Promise<Result> {
    const bytes = this.#options.bytesOf?.(item) ?? 0;
    if (this.#queue.length >= maxQueuedItems || this.#queuedBytes >= maxQueuedBytes) {
      return Promise.reject(this.#options.overflow());
    }
    this.#added += 1;
    return new Promise((resolve, reject) => {
      this.#queue.push({ item, bytes, resolve, reject });
      this.#queuedBytes += bytes;
      this.#running ??= this.#runAll();
    });
  }

  /** Resolves once everything added so far has its result, however much is added meanwhile. */
  async flushed(): Promise<void> {
    if (this.#finished < this.#added)
      await new Promise<void>((resolve) => this.#flushes.push({ added: this.#added, resolve }));
  }

  async #runAll(): Promise<void> {
    while (this.#queue.length > 0) {
      await this.#options.gather?.();
      const batch = this.#nextBatch();
      let results: readonly unknown[];
      try {
        results = await this.#options.run(batch.map(({ item }) => item));
      } catch (error) {
        results = batch.map(() => (error instanceof Error ? error : new Error(String(error))));
      }
      this.#unsettled.push([batch, results]);
      if (this.#options.sendsFirst && this.#queue.length >= minOverlapped) setTimeout(() => this.#settle());
      else this.#settle();
    }
    this.#running = undefined;
  }

  #settle(): void {
    for (const [batch, results] of this.#unsettled.splice(0)) {
      batch.forEach(({ resolve, reject }, index) => {
        const result = results[index];
        if (result instanceof Error) reject(result);
        else resolve(result as Result);
      });
      this.#finished += batch.length;
    }
    while (this.#flushes[0] && this.#flushes[0].added <= this.#finished) this.#flushes.shift()?.resolve();
  }

  #nextBatch(): Queued<Item, Result>[] {
    const { maxItems, maxBytes = Infinity } = this.#options;
    let count = 0;
    let bytes = 0;
    for (const queued of this.#queue) {
      if (count === maxItems || (count > 0 && bytes + queued.bytes > maxBytes)) break;
      count += 1;
      bytes += queued.bytes;
    }
    this.#queuedBytes -= bytes;
    return this.#queue.splice(0, count);
  }
}
