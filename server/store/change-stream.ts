import { type Clock, second } from "../base/clock.ts";
import type { Log } from "../base/log.ts";
import type { Stoppable } from "../base/repeat.ts";
import type { Database } from "./database.ts";

export interface Hints {
  /** Another server wrote this segment. */
  segmentChanged(segmentId: string, hasReady: boolean): void;
  changeLogged(): void;
}

interface Hint {
  ns: { coll: string };
  documentKey: { _id: string };
  claimOrder?: number;
}

/** The server's one change stream. It may miss events, since everything that it hints at is also rescanned. */
export function watchDatabase(
  { database, clock, log, serverId }: { database: Database; clock: Clock; log: Log; serverId: string },
  hints: Hints,
): Stoppable {
  const segments = database.segments.collectionName;
  const foreign = { $exists: true, $not: new RegExp(`^${serverId}`) };
  const relevant = [
    { "ns.coll": database.changes.collectionName, operationType: "insert" },
    {
      "ns.coll": segments,
      operationType: "insert",
      "fullDocument.version": foreign,
      "fullDocument.claimOrder": { $lt: 0 },
    },
    { "ns.coll": segments, operationType: "update", "updateDescription.updatedFields.version": foreign },
  ];
  const claimOrder = { $ifNull: ["$fullDocument.claimOrder", "$updateDescription.updatedFields.claimOrder"] };
  const pipeline = [{ $match: { $or: relevant } }, { $project: { ns: 1, documentKey: 1, claimOrder } }];

  let stopped = false;
  let cancelRetry = (): void => {};
  let stream = open();

  function open() {
    const opened = database.db.watch<Hint, Hint>(pipeline, { maxAwaitTimeMS: second });
    opened.on("change", ({ ns, documentKey, claimOrder = 0 }: Hint) => {
      if (ns.coll === segments) hints.segmentChanged(documentKey._id, claimOrder < 0);
      else hints.changeLogged();
    });
    opened.on("error", (err) => {
      if (stopped) return;
      log.warn({ err }, "the change stream failed");
      cancelRetry();
      cancelRetry = clock.at(clock.now() + second, () => {
        void opened.close();
        stream = open();
      });
    });
    return opened;
  }

  return {
    async stop() {
      stopped = true;
      cancelRetry();
      await stream.close();
    },
  };
}
