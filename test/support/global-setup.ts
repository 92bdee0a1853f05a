import { rm } from "node:fs/promises";
import { startLocalMongodb } from "../../server/cli/local-mongodb/start.ts";
import { scratchFolder } from "./cli.ts";

/**
 * Every collection and index is an open file, and by default a dropped one stays for five minutes.
 * With hundreds of databases, that would pass the limit on open files, at which mongod aborts.
 */
const freeingFiles = [
  "minSnapshotHistoryWindowInSeconds=10",
  "wiredTigerFileHandleCloseIdleTime=10",
  "wiredTigerFileHandleCloseMinimum=250",
];

/** One real MongoDB for the whole run. Tests make databases of their own in it. */
export default async function setUp(project) {
  if (process.env.MESSAGEBOX_MONGODB_URI) return project.provide("mongodbUri", process.env.MESSAGEBOX_MONGODB_URI);
  const folder = await scratchFolder();
  const { uri, stop, crashed } = await startLocalMongodb(folder, { parameters: freeingFiles });
  project.provide("mongodbUri", uri);
  let isStopping = false;
  crashed.catch((error) => isStopping || console.error(error.message));
  return async () => {
    isStopping = true;
    await stop();
    await rm(folder, { recursive: true });
  };
}
