import { newKey } from "../enrollment.ts";
import { hasReason, invalidArgument, MessageboxError } from "../error.ts";
import { randomId } from "../random-id.ts";
import { shortHash } from "./short-hash.ts";
import { parse, type Store } from "./store.ts";

/** Of everything in the storage. Raise it when an older release would misread what this one writes. */
const format = 1;
const maxFormerKeys = 100;

export interface Application {
  readonly code: string;
  readonly name: string;
  readonly key: string;
}

interface StoredIdentity {
  format: number;
  reader: string;
  key?: string;
  name?: string;
  /** The hash of the key that the app last gave, which an enrolment may have replaced since. */
  givenKey?: string;
  /** The hash of the code that gave `key`. */
  usedCode?: string;
  /** Saved before the call, so that neither a lost reply nor a crash loses the identity. */
  applying?: Omit<Application, "code">;
  /** For the hash of each key that was used here, the endpoint that the server said it is. */
  endpoints: [owner: string, endpoint: string][];
}

/** Who the device is, and which stored entries are its own. */
export class Identity {
  readonly #store: Store;
  #stored: StoredIdentity = { format, reader: randomId(), endpoints: [] };
  #key: string | undefined;
  #owner = "";
  #ownOwners = new Set<string>();
  #updating: Promise<unknown> = Promise.resolve();

  private constructor(store: Store) {
    this.#store = store;
  }

  static async open(store: Store, givenKey: string | undefined): Promise<Identity> {
    const identity = new Identity(store);
    await identity.#update((stored) => {
      if (givenKey !== undefined && shortHash(givenKey) !== stored.givenKey) {
        Object.assign(stored, { key: givenKey, givenKey: shortHash(givenKey), name: undefined, usedCode: undefined });
      }
      identity.#key = stored.key;
    });
    return identity;
  }

  get key(): string | undefined {
    return this.#key;
  }

  /** Unknown for a key that was given and has not reached the server yet. */
  get name(): string | undefined {
    return this.#stored.name;
  }

  get reader(): string {
    return this.#stored.reader;
  }

  /** The mark for new entries. */
  get owner(): string {
    return this.#owner;
  }

  /** Whether an entry was made under this key, or under another of the same endpoint. */
  owns({ owner }: { owner: string }): boolean {
    return this.#ownOwners.has(owner);
  }

  /** Its own, or made under a key whose endpoint the server never named, so that only the app can know. */
  mayAdopt(slot: { owner: string }): boolean {
    return this.owns(slot) || !endpointOf(this.#stored, slot.owner);
  }

  hasUsed(code: string): boolean {
    return shortHash(code) === this.#stored.usedCode;
  }

  /** Notes who the server says that this key is. */
  async confirm(name: string, endpoint: string): Promise<void> {
    const owner = this.#owner;
    if (endpointOf(this.#stored, owner) === endpoint && this.name === name) return;
    const change = (stored: StoredIdentity): void => {
      setEndpoint(stored, owner, endpoint);
      if (stored.key === this.#key) stored.name = name;
    };
    // A full storage must still drain, and the next start confirms it again.
    await this.#update(change).catch((error: unknown) => {
      if (!hasReason(error, "STORAGE_FULL")) throw error;
      change(this.#stored);
      this.#adopt(this.#stored);
    });
  }

  /** Takes over the key that another tab has got for the same endpoint. Says whether there was one. */
  async catchUp(): Promise<boolean> {
    const before = this.#key;
    await this.#update((stored) => {
      const endpoint = endpointOf(stored, this.#owner);
      if (endpoint && endpoint === endpointOf(stored, shortHash(stored.key ?? ""))) this.#key = stored.key;
    });
    return this.#key !== before;
  }

  /** Enrols under a new key. The former one stays in force unless `send` succeeds. */
  async enroll(
    code: string,
    name: string | undefined,
    send: (application: Application) => Promise<unknown>,
  ): Promise<void> {
    if (typeof code !== "string" || !code) throw invalidArgument("the enrolment code must be text");
    let applying = { name: "", key: "" };
    await this.#update((stored) => {
      const wanted =
        name ?? stored.name ?? stored.applying?.name ?? `device-${shortHash(randomId())}${shortHash(randomId())}`;
      applying = stored.applying?.name === wanted ? stored.applying : { name: wanted, key: newKey() };
      stored.applying = applying;
    });
    await send({ ...applying, code });
    await this.#update((stored) => {
      // Presumed until the server confirms it, which is before anything is sent.
      const endpoint = stored.name === applying.name && endpointOf(stored, this.#owner);
      if (endpoint) setEndpoint(stored, shortHash(applying.key), endpoint);
      Object.assign(stored, applying, { usedCode: shortHash(code), applying: undefined });
      this.#key = applying.key;
    });
  }

  /** Changes the latest stored state, since another tab may have written it too. */
  #update(change: (stored: StoredIdentity) => void): Promise<void> {
    const update = async (): Promise<void> => {
      const text = await this.#store.readText("identity");
      const stored = text === null ? { ...this.#stored } : checkFormat(parse<StoredIdentity>(text));
      const keyBefore = this.#key;
      change(stored);
      const changed = JSON.stringify(stored);
      if (changed !== text) {
        await this.#store.writeText("identity", changed).catch((error: unknown) => {
          this.#key = keyBefore;
          throw error;
        });
      }
      this.#adopt(stored);
    };
    const updating = this.#updating.then(() => this.#store.exclusively("identity", update));
    this.#updating = updating.catch(() => {});
    return updating;
  }

  #adopt(stored: StoredIdentity): void {
    this.#stored = stored;
    this.#owner = shortHash(this.#key ?? "");
    const own = endpointOf(stored, this.#owner);
    const former = stored.endpoints.filter(([, endpoint]) => endpoint === own).map(([owner]) => owner);
    this.#ownOwners = new Set([this.#owner, ...former]);
  }
}

function endpointOf({ endpoints }: StoredIdentity, owner: string): string | undefined {
  return new Map(endpoints).get(owner);
}

function setEndpoint(stored: StoredIdentity, owner: string, endpoint: string): void {
  stored.endpoints = [...new Map(stored.endpoints).set(owner, endpoint)].slice(-maxFormerKeys);
}

function checkFormat(stored: StoredIdentity | undefined): StoredIdentity {
  if (!stored?.format) throw new MessageboxError("STORAGE_FAILED", "the device's stored identity is damaged");
  if (stored.format > format) {
    const versions = `has format ${stored.format}, and this release reads up to ${format}`;
    throw new MessageboxError("UNSUPPORTED", `the device's storage ${versions}; update the SDK`);
  }
  return stored;
}
