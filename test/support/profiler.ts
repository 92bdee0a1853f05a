import { expect } from "vitest";

/** The index keys and documents that MongoDB's profiler saw `work` examine among the segments. */
export async function examined({ database: { db } }, work) {
  await db.setProfilingLevel("all");
  await work();
  await db.setProfilingLevel("off");
  const operations = await db
    .collection("system.profile")
    .find(
      { $or: [{ ns: `${db.databaseName}.segments` }, { "command.pipeline.$lookup.from": "segments" }] },
      { readConcern: "local" },
    )
    .toArray();
  await db.dropCollection("system.profile");
  expect(operations).not.toEqual([]);
  return operations.reduce((sum, { keysExamined = 0, docsExamined = 0 }) => sum + keysExamined + docsExamined, 0);
}
