import { type Mailbox, topicDefaults } from "../mailbox/settings.ts";
import type { AccountRecord, Direction, IdentityRecord, TopicRecord } from "../store/directory-records.ts";

export interface Topic extends Mailbox {
  readonly direction: Direction;
  readonly createdAt: number;
}

export function toTopic({
  _id,
  account,
  site,
  name,
  direction,
  settings,
  createdAt,
}: Omit<TopicRecord, "slot">): Topic {
  return { id: _id, account, site, name, direction, createdAt, settings: { ...topicDefaults, ...settings } };
}

/** An account and all its topics, as this server knows them. The directory keeps it current. */
export class Account {
  record: AccountRecord;
  readonly #topicsById = new Map<string, Topic>();
  readonly #topicsByName = new Map<string, Topic>();

  constructor(record: AccountRecord) {
    this.record = record;
  }

  get id(): string {
    return this.record._id;
  }

  topics(): Topic[] {
    return [...this.#topicsByName.values()];
  }

  topicById(id: string): Topic | undefined {
    return this.#topicsById.get(id);
  }

  topicByName(fullName: string): Topic | undefined {
    return this.#topicsByName.get(fullName);
  }

  setTopic(topic: Topic): void {
    // An older topic of this name has been deleted, even if word of that is still on its way.
    this.removeTopic(this.#topicsByName.get(topic.name)?.id ?? "");
    this.#topicsById.set(topic.id, topic);
    this.#topicsByName.set(topic.name, topic);
  }

  removeTopic(id: string): void {
    const topic = this.#topicsById.get(id);
    this.#topicsById.delete(id);
    if (topic) this.#topicsByName.delete(topic.name);
  }
}

/** Who is calling. */
export interface Caller {
  readonly identity: IdentityRecord;
  readonly account: Account;
}
