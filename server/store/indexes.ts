import type { IndexDescription } from "mongodb";
import type { Database } from "./database.ts";

/** Holds only the documents that have `field`, so that all the others cost its queries nothing. */
function onlyWith(field: string): Pick<IndexDescription, "partialFilterExpression"> {
  return { partialFilterExpression: { [field]: { $exists: true } } };
}

const removal: IndexDescription = {
  name: "removal",
  key: { removeAt: 1 },
  expireAfterSeconds: 0,
  ...onlyWith("removeAt"),
};

const due: IndexDescription = { name: "due", key: { dueAt: 1 }, ...onlyWith("dueAt") };

const nameInAccount: IndexDescription = { name: "name", key: { account: 1, name: 1 }, unique: true };

export async function createIndexes(database: Database): Promise<void> {
  await Promise.all([
    database.segments.createIndexes([
      { name: "claim", key: { mailbox: 1, claimOrder: 1, _id: 1 }, ...onlyWith("claimOrder") },
      { name: "key", key: { mailbox: 1, "keys.hash": 1 }, unique: true, ...onlyWith("keys.hash") },
      { name: "group", key: { openIn: 1, headOf: -1, sequence: 1 }, ...onlyWith("openIn") },
      { name: "head", key: { mailbox: 1, headOf: 1 }, unique: true, ...onlyWith("headOf") },
      { name: "flag", key: { flag: 1 }, ...onlyWith("flag") },
      due,
      { name: "warn", key: { warnAt: 1 }, ...onlyWith("warnAt") },
      { name: "postTerms", key: { account: 1, postTerms: 1, _id: 1 } },
      { name: "stateTerms", key: { account: 1, stateTerms: 1, _id: 1 } },
      removal,
    ]),
    database.accounts.createIndexes([{ name: "name", key: { name: 1 }, unique: true }]),
    database.sites.createIndexes([nameInAccount]),
    database.topics.createIndexes([nameInAccount, { name: "slot", key: { account: 1, slot: 1 }, unique: true }]),
    database.identities.createIndexes([
      nameInAccount,
      { name: "site", key: { account: 1, site: 1, name: 1 } },
      { name: "kind", key: { account: 1, kind: 1, name: 1 } },
      { name: "key", key: { keyHash: 1 }, unique: true, ...onlyWith("keyHash") },
    ]),
    database.routes.createIndexes([nameInAccount]),
    database.listeners.createIndexes([nameInAccount, { name: "mailbox", key: { mailboxId: 1 }, unique: true }]),
    database.subscriptions.createIndexes([{ name: "type", key: { account: 1, "list.type": 1 } }]),
    database.codes.createIndexes([nameInAccount, { name: "code", key: { codeHash: 1 }, unique: true }, removal]),
    database.publications.createIndexes([{ name: "key", key: { account: 1, keyHash: 1 }, unique: true }, due, removal]),
    database.audit.createIndexes([
      { name: "account", key: { account: 1, _id: 1 } },
      { name: "site", key: { account: 1, site: 1, _id: 1 } },
      removal,
    ]),
    database.alerts.createIndexes([due]),
    database.followUps.createIndexes([due]),
    database.traffic.createIndexes([
      { name: "bucket", key: { mailbox: 1, spanMs: 1, startAt: 1 }, unique: true },
      removal,
    ]),
  ]);
}
