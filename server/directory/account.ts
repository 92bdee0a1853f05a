import type { AccountRows } from "../store/directory-reads.ts";
import type {
  AccountRecord,
  IdentityRecord,
  RouteRecord,
  SiteRecord,
  TopicRecord,
} from "../store/directory-records.ts";
import type { ListenerRecord } from "../store/listener-record.ts";
import { isNoticeTopic, type Topic, toNoticeTopic, toTopic } from "./mailboxes.ts";

/** An account with its topics, routes and listeners, as this server knows them. The directory keeps it current. */
export class Account {
  record: AccountRecord;
  readonly #topicsById = new Map<string, Topic>();
  readonly #topicsByName = new Map<string, Topic>();
  readonly #routes = new Map<string, RouteRecord>();
  readonly #listenersByMailbox = new Map<string, ListenerRecord>();

  constructor(record: AccountRecord) {
    this.record = record;
  }

  get id(): string {
    return this.record._id;
  }

  /** Without the built-in ones. */
  topics(): Topic[] {
    return [...this.#topicsByName.values()].filter((topic) => !isNoticeTopic(topic));
  }

  noticeTopics(): Topic[] {
    return [...this.#topicsByName.values()].filter(isNoticeTopic);
  }

  topicById(id: string): Topic | undefined {
    return this.#topicsById.get(id);
  }

  topicByName(fullName: string): Topic | undefined {
    return this.#topicsByName.get(fullName);
  }

  routes(): RouteRecord[] {
    return [...this.#routes.values()];
  }

  get listenerCount(): number {
    return this.#listenersByMailbox.size;
  }

  listenerOf(mailboxId: string): ListenerRecord | undefined {
    return this.#listenersByMailbox.get(mailboxId);
  }

  fill({ account, sites, topics, routes, listeners }: AccountRows): void {
    this.record = account;
    for (const each of [this.#topicsById, this.#topicsByName, this.#routes, this.#listenersByMailbox]) each.clear();
    this.#place(this.id, toNoticeTopic(this.id, this.id, ""));
    for (const site of sites) this.setSite(site._id, site);
    for (const topic of topics) this.setTopic(topic._id, topic);
    for (const route of routes) this.setRoute(route._id, route);
    for (const listener of listeners) this.setListener(listener._id, listener);
  }

  // For each of these, a missing record is one that has been deleted.

  setSite(id: string, site: SiteRecord | undefined): void {
    this.#place(id, site && toNoticeTopic(id, this.id, site.name));
  }

  setTopic(id: string, topic: TopicRecord | undefined): void {
    // A sweep announces any mailbox that it cannot find as a topic, which must not undo a site's.
    const known = this.#topicsById.get(id);
    if (!known || !isNoticeTopic(known)) this.#place(id, topic && toTopic(topic));
  }

  setRoute(id: string, route: RouteRecord | undefined): void {
    if (route) this.#routes.set(id, route);
    else this.#routes.delete(id);
  }

  setListener(id: string, listener: ListenerRecord | undefined): void {
    if (listener) return void this.#listenersByMailbox.set(listener.mailboxId, listener);
    for (const [mailboxId, { _id }] of this.#listenersByMailbox)
      if (_id === id) this.#listenersByMailbox.delete(mailboxId);
  }

  #place(id: string, topic: Topic | undefined): void {
    // An older topic of the same name has been deleted, even if word of that is still on its way.
    const old = topic ? this.#topicsByName.get(topic.name) : this.#topicsById.get(id);
    if (old) {
      this.#topicsById.delete(old.id);
      this.#topicsByName.delete(old.name);
    }
    if (topic) {
      this.#topicsById.set(id, topic);
      this.#topicsByName.set(topic.name, topic);
    }
  }
}

/** Who is calling. */
export interface Caller {
  readonly identity: IdentityRecord;
  readonly account: Account;
}
