import { LRUCache } from "lru-cache";
import type { Collection, Db, MongoClient } from "mongodb";
import { minute, second } from "../base/clock.ts";
import type { Content } from "../mailbox/message.ts";
import type { AlertDocument } from "./alert-document.ts";
import type { AuditDocument } from "./audit-document.ts";
import type { ChangeDocument, FollowUpDocument } from "./change-documents.ts";
import { createClient } from "./client.ts";
import type {
  AccountRecord,
  CodeRecord,
  IdentityRecord,
  RouteRecord,
  SiteRecord,
  SubscriptionsRecord,
  TopicRecord,
} from "./directory-records.ts";
import type { ListenerRecord } from "./listener-record.ts";
import type { PublicationDocument } from "./publication-document.ts";
import type { SegmentDocument } from "./segment-document.ts";
import type { TrafficDocument } from "./traffic-document.ts";

/** Given to every query, since the driver's own waits are unlimited. */
export const queryLimit = { maxTimeMS: 10 * second } as const;

interface FormatDocument {
  _id: "format";
  version: number;
  /** Both are set while a server migrates. */
  migratingTo?: number;
  lock?: { holder: string; until: Date };
}

export interface Database {
  readonly client: MongoClient;
  readonly db: Db;
  readonly meta: Collection<FormatDocument>;
  readonly accounts: Collection<AccountRecord>;
  readonly sites: Collection<SiteRecord>;
  readonly topics: Collection<TopicRecord>;
  readonly identities: Collection<IdentityRecord>;
  readonly routes: Collection<RouteRecord>;
  readonly listeners: Collection<ListenerRecord>;
  readonly subscriptions: Collection<SubscriptionsRecord>;
  readonly codes: Collection<CodeRecord>;
  readonly changes: Collection<ChangeDocument>;
  readonly followUps: Collection<FollowUpDocument>;
  readonly segments: Collection<SegmentDocument>;
  readonly publications: Collection<PublicationDocument>;
  /** By publication id. It never changes, so all who read one at the same time share one copy. */
  readonly sharedContents: LRUCache<string, Content>;
  readonly alerts: Collection<AlertDocument>;
  readonly traffic: Collection<TrafficDocument>;
  readonly audit: Collection<AuditDocument>;
}

/** These options override the URI's, so that no connection string can weaken a promise. */
export function createDatabase(uri: string): Database {
  const client = createClient(uri, {
    appName: "messagebox",
    writeConcern: { w: "majority", journal: true, wtimeoutMS: 10 * second },
    readConcern: { level: "majority" },
    readPreference: "primary",
    retryWrites: true,
    serverSelectionTimeoutMS: 10 * second,
    // So that the monitor notices a primary that has fallen silent within seconds.
    heartbeatFrequencyMS: 2 * second,
    connectTimeoutMS: 6 * second,
    socketTimeoutMS: 20 * second,
    waitQueueTimeoutMS: 10 * second,
    maxPoolSize: 16,
    promoteBuffers: true,
  });
  // The driver's default name, for a URI that gives none.
  const db = client.db(client.options.dbName === "test" ? "messagebox" : undefined);
  const publications = db.collection<PublicationDocument>("publications");
  return {
    client,
    db,
    meta: db.collection("meta"),
    accounts: db.collection("accounts"),
    sites: db.collection("sites"),
    topics: db.collection("topics"),
    identities: db.collection("identities"),
    routes: db.collection("routes"),
    listeners: db.collection("listeners"),
    subscriptions: db.collection("subscriptions"),
    codes: db.collection("codes"),
    changes: db.collection("changes"),
    followUps: db.collection("followUps"),
    segments: db.collection("segments"),
    publications,
    sharedContents: new LRUCache({
      max: 64,
      ttl: minute,
      ttlAutopurge: true,
      ignoreFetchAbort: true,
      fetchMethod: async (_id) =>
        (await publications.findOne({ _id }, { projection: { content: 1 }, ...queryLimit }))?.content,
    }),
    alerts: db.collection("alerts"),
    traffic: db.collection("traffic"),
    audit: db.collection("audit"),
  };
}
