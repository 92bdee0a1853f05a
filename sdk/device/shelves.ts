import type { Store } from "./store.ts";

const shelfNames = ["posts", "answers", "parked", "finished"] as const;

/**
 * `posts` and `answers` (acks and responses) wait to be sent. `finished` has the answers that came too late
 * for their lease, in case the message returns.
 */
export type Shelf = (typeof shelfNames)[number];

/** What is known of an entry without reading it. All of it is in the entry's key. */
export interface Slot {
  readonly shelf: Shelf;
  /** Stands for the key under which it was made. */
  readonly owner: string;
  /** Entries of one lane never overtake each other. */
  readonly lane: string;
  readonly size: number;
  /** When it was made, by the device's clock. */
  readonly time: number;
  /** A post's sorts in the order of posting. An answer's is its message's. */
  readonly id: string;
}

/** The stored entries. Only their keys are in memory. */
export class Shelves {
  onChange: () => void = () => {};
  onAdded: (shelf: Shelf) => void = () => {};
  readonly #store: Store;
  #slots = emptyShelves();
  #size = 0;
  /** The changes that were made while the keys are being listed, which the list may or may not show. */
  readonly #recent = new Set<(() => void)[]>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** Of the posts and the parked entries, in characters. */
  get size(): number {
    return this.#size;
  }

  on(shelf: Shelf): ReadonlyMap<string, Slot> {
    return this.#slots[shelf];
  }

  /** Reads the keys anew, as after another tab's change. */
  async list(): Promise<void> {
    const changes: (() => void)[] = [];
    this.#recent.add(changes);
    const keys = await this.#store.keys().finally(() => this.#recent.delete(changes));
    const slots = keys.flatMap(toSlot).sort((a, b) => (a.id < b.id ? -1 : 1));
    this.#slots = emptyShelves();
    this.#size = 0;
    for (const slot of slots) this.#add(slot);
    for (const change of changes) change();
    this.onChange();
  }

  /** Catches up with other tabs, if there can be any. */
  async refresh(): Promise<void> {
    if (this.#store.isShared) await this.list();
  }

  /** Null if it has gone. */
  async read(slot: Slot): Promise<string | null> {
    const text = await this.#store.readText(toKey(slot));
    if (text === null) this.#apply(() => this.#delete(slot));
    return text;
  }

  /** Stores an entry without showing it, so that several can be written at once and then shown in order. */
  async write(place: Omit<Slot, "size">, text: string): Promise<Slot> {
    const slot = { ...place, size: text.length };
    const former = this.#slots[slot.shelf].get(slot.id);
    await this.#store.writeText(toKey(slot), text);
    if (former && toKey(former) !== toKey(slot)) await this.remove(former);
    return slot;
  }

  show(slot: Slot): void {
    this.#apply(() => this.#add(slot));
    this.onAdded(slot.shelf);
  }

  async put(place: Omit<Slot, "size">, text: string): Promise<void> {
    this.show(await this.write(place, text));
  }

  /** A crash in between leaves it on both shelves, and never on neither. */
  async move(slot: Slot, shelf: Shelf, text: string): Promise<void> {
    await this.put({ ...slot, shelf }, text);
    await this.remove(slot);
  }

  async remove(slot: Slot): Promise<void> {
    await this.#store.remove(toKey(slot));
    this.#apply(() => this.#delete(slot));
  }

  #apply(change: () => void): void {
    change();
    for (const changes of this.#recent) changes.push(change);
    this.#store.tell({});
    this.onChange();
  }

  #add(slot: Slot): void {
    const slots = this.#slots[slot.shelf];
    this.#count(slot, slot.size - (slots.get(slot.id)?.size ?? 0));
    slots.set(slot.id, slot);
  }

  #delete(slot: Slot): void {
    const shown = this.#slots[slot.shelf].get(slot.id);
    if (!shown || toKey(shown) !== toKey(slot)) return;
    this.#slots[slot.shelf].delete(slot.id);
    this.#count(slot, -slot.size);
  }

  #count({ shelf }: Slot, size: number): void {
    if (shelf === "posts" || shelf === "parked") this.#size += size;
  }
}

function emptyShelves(): Record<Shelf, Map<string, Slot>> {
  return { posts: new Map(), answers: new Map(), parked: new Map(), finished: new Map() };
}

function toKey({ shelf, owner, lane, size, time, id }: Slot): string {
  return [shelf, owner, lane, size, time, id].join(".");
}

function toSlot(key: string): Slot | [] {
  const [name, owner = "", lane = "", size, time, ...id] = key.split(".");
  const shelf = shelfNames.find((each) => each === name);
  return shelf && id.length > 0 ? { shelf, owner, lane, size: Number(size), time: Number(time), id: id.join(".") } : [];
}
