import { randomId } from "../../base/random-id.ts";
import { exportCollections } from "./export.ts";
import type { Capture } from "./job.ts";
import { isHistoryLost } from "./source.ts";
import { currentToken, watchChanges } from "./watch.ts";

/** Goes on from the checkpoint, until `signal` fires or something fails. */
export async function capture(job: Capture): Promise<void> {
  const { checkpoints, collections, initial, signal } = job;
  // Noted before the export, so that what changes during it follows it.
  if (!checkpoints.current.resumeToken) {
    await checkpoints.save({ resumeToken: await currentToken(job.source) });
    console.error(`Starting from now, with its state in ${checkpoints.path}.`);
  }
  if (initial && !checkpoints.current.export) await checkpoints.save({ export: { id: randomId(), collections } });
  await exportCollections(job);
  if (signal.aborted) return;
  await watchChanges(job).catch((cause: unknown) => {
    if (!isHistoryLost(cause)) throw cause;
    throw new Error(
      `The database's history no longer reaches back to ${checkpoints.path}, so changes would be missed. ` +
        "Empty the listeners' copies, remove that file and run with --initial. A larger oplog allows longer pauses.",
      { cause },
    );
  });
}
