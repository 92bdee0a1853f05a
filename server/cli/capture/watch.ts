import type { ChangeStream, ChangeStreamDocument, Db, Document } from "mongodb";
import { type Change, toChangeMessage, toJson } from "./change-message.ts";
import type { Capture } from "./job.ts";

const batchSize = 1000;
const maxAwaitTimeMS = 500;
/** The checkpoint of an idle collection moves on too, or the database's history would outrun it. */
const saveIdleEveryMs = 10_000;

/** The place in the database's history at which the next change will be. */
export async function currentToken(source: Db): Promise<unknown> {
  const stream = source.watch([{ $match: { operationType: "none" } }], { maxAwaitTimeMS: 1 });
  try {
    await stream.tryNext();
    return stream.resumeToken;
  } finally {
    await stream.close();
  }
}

/** Posts each change, and moves the checkpoint past it only then. */
export async function watchChanges({ source, collections, shape, sink, checkpoints, signal }: Capture): Promise<void> {
  const isWatched = { $in: collections };
  const pipeline = [
    { $match: { $or: [{ "ns.coll": isWatched }, { "to.coll": isWatched }, { operationType: "dropDatabase" }] } },
    ...(shape.changedFields ? [] : [{ $project: { updateDescription: 0 } }]),
  ];
  const stream = source.watch(pipeline, {
    resumeAfter: checkpoints.current.resumeToken,
    ...(!shape.changedFields && { fullDocument: "updateLookup" }),
    batchSize,
    maxAwaitTimeMS,
  });
  let savedAt: number | undefined;
  try {
    while (!signal.aborted) {
      const events = await nextEvents(stream);
      if (savedAt === undefined) console.error(`Watching ${JSON.stringify(collections)}.`);
      const changes = events.map(toChange);
      const stop = changes.indexOf(undefined);
      const saved = changes.slice(0, stop < 0 ? undefined : stop) as Change[];
      await sink.post(saved.map((change) => toChangeMessage(change, shape)));
      if (stop >= 0) throw notAChange(events[stop], checkpoints.path);
      if (events.length === 0 && performance.now() < (savedAt ?? -Infinity) + saveIdleEveryMs) continue;
      await checkpoints.save({ resumeToken: stream.resumeToken });
      savedAt = performance.now();
    }
  } finally {
    await stream.close();
  }
}

/** What one reply of the database holds, which may be nothing. */
async function nextEvents(stream: ChangeStream): Promise<ChangeStreamDocument[]> {
  const events: ChangeStreamDocument[] = [];
  do {
    const event = await stream.tryNext();
    if (event) events.push(event);
  } while (stream.bufferedCount() > 0);
  return events;
}

function toChange(event: ChangeStreamDocument): Change | undefined {
  if (!("documentKey" in event)) return undefined;
  const { _id, operationType: operation, ns, documentKey } = event;
  return {
    identity: toJson(_id),
    operation,
    database: ns.db,
    collection: ns.coll,
    id: documentKey._id,
    content: contentOf(event),
  };
}

function contentOf({ operationType, fullDocument, updateDescription }: Document): Document {
  if (operationType === "delete") return {};
  if (!updateDescription) return { document: fullDocument ?? null };
  const { updatedFields = {}, removedFields = [], truncatedArrays = [] } = updateDescription;
  return { updatedFields, removedFields, truncatedArrays };
}

/** MongoDB does not say which documents went with a collection. */
function notAChange(event: ChangeStreamDocument | undefined, statePath: string): Error {
  return new Error(
    `A watched collection was dropped or renamed (${event?.operationType}), which no message can express. ` +
      `Empty the listeners' copies, remove ${statePath} and run with --initial.`,
  );
}
