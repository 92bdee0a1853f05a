import type { Parts } from "./parts.ts";

interface StoredTries {
  /** By entry: a time of the server's that is no later than its first try. */
  readonly times: Record<string, number>;
  /** Up to this id any entry may have been tried, because the record was once lost. */
  readonly doubtedUpTo?: string;
}

const key = "tries";

/** Remembers the posts that have left and have no sure result, so that a repeat can say since when. */
export class FirstTries {
  readonly #parts: Parts;
  #times = new Map<string, number>();
  #doubtedUpTo = "";
  #isLoaded = false;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /** Before the first post, since a missing record puts every entry in doubt. */
  async create(): Promise<void> {
    const { store, shelves } = this.#parts;
    if (shelves.on("posts").size > 0 || (await store.read(key))) return;
    await store.exclusively("posts", async () => (await store.read(key)) ?? this.save());
  }

  /** Before each drain, since another tab may have sent the last. */
  async load(): Promise<void> {
    const { store, shelves } = this.#parts;
    if (this.#isLoaded && !store.isShared) return;
    const stored = await store.read<StoredTries>(key);
    this.#isLoaded = true;
    this.#times = new Map(Object.entries(stored?.times ?? {}));
    this.#doubtedUpTo = stored ? (stored.doubtedUpTo ?? "") : ([...shelves.on("posts").keys()].pop() ?? "");
  }

  /** Undefined if the entry has surely never been stored. */
  of(id: string, madeAfter: number): number | undefined {
    return this.#times.get(id) ?? (id <= this.#doubtedUpTo ? madeAfter : undefined);
  }

  mark(id: string, time: number): void {
    this.#times.set(id, time);
  }

  clear(id: string): void {
    this.#times.delete(id);
  }

  async save(): Promise<void> {
    const { store, shelves } = this.#parts;
    const posts = shelves.on("posts");
    for (const id of this.#times.keys()) if (!posts.has(id)) this.#times.delete(id);
    const [first] = posts.keys();
    const doubtedUpTo = first && first <= this.#doubtedUpTo ? this.#doubtedUpTo : undefined;
    // A full storage must still drain. It can always remove, and no record errs on the safe side.
    await store.write(key, { times: Object.fromEntries(this.#times), doubtedUpTo }).catch(() => store.remove(key));
  }
}
