import type { Document } from "mongodb";
import { toChangeMessage, toJson } from "./change-message.ts";
import type { ExportProgress } from "./checkpoint.ts";
import type { Capture } from "./job.ts";

const pageSize = 1000;

/** Posts the documents that exist, as far as the checkpoint has any left to export. */
export async function exportCollections(job: Capture): Promise<void> {
  const { checkpoints, signal } = job;
  for (;;) {
    const progress = checkpoints.current.export;
    const [collection, ...later] = progress?.collections ?? [];
    if (!progress || !collection) return;
    console.error(`Exporting ${JSON.stringify(collection)}.`);
    await exportCollection(job, collection, progress);
    if (signal.aborted) return;
    await checkpoints.save({ export: { id: progress.id, collections: later } });
  }
}

async function exportCollection(job: Capture, collection: string, progress: ExportProgress): Promise<void> {
  const { source, shape, sink, checkpoints, signal } = job;
  // `min` follows the index across ids of every type, where `$gt` would keep to one. The key catches its one repeat.
  const options = { hint: { _id: 1 }, sort: { _id: 1 }, min: progress.after, batchSize: pageSize } as const;
  const cursor = source.collection(collection).find<Document>({}, options);
  try {
    while (!signal.aborted && (await cursor.hasNext())) {
      const documents = cursor.readBufferedDocuments();
      const changes = documents.map((document) => ({
        identity: `${progress.id} ${collection} ${toJson(document._id)}`,
        operation: "export" as const,
        database: source.databaseName,
        collection,
        id: document._id,
        content: { document },
      }));
      await sink.post(changes.map((change) => toChangeMessage(change, shape)));
      await checkpoints.save({ export: { ...progress, after: { _id: documents.at(-1)?._id } } });
    }
  } finally {
    await cursor.close();
  }
}
