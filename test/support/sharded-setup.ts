import { rm } from "node:fs/promises";
import { scratchFolder } from "./cli.ts";
import { startShardedCluster } from "./sharded-cluster.ts";

/** Gives every test a database that is sharded over two shards. */
export default async function setUp(project) {
  const folder = await scratchFolder();
  // Under a stepped clock the rescans stand still, so the change stream has to keep up by itself.
  const { uri, stop } = await startShardedCluster(folder, ["periodicNoopIntervalSecs=1"]);
  project.provide("mongodbUri", uri);
  return () => stop().then(() => rm(folder, { recursive: true }));
}
