import { join } from "node:path";
import getPort from "get-port";
import { initiate, startMongoProcess } from "./mongod.ts";

/** Two shards of one member each, a config server and a mongos. */
export async function startShardedCluster(folder, parameters) {
  // A chunk that has moved is otherwise kept for a quarter of an hour, and cannot move back.
  const tuning = ["orphanCleanupDelaySecs=0", ...parameters].flatMap((parameter) => ["--setParameter", parameter]);
  async function startSet(name, role) {
    const port = await getPort({ host: "127.0.0.1" });
    const member = await startMongoProcess("mongod", join(folder, name), port, [
      "--replSet",
      name,
      `--${role}`,
      ...tuning,
    ]);
    await initiate(member, name, [`127.0.0.1:${port}`], { configsvr: role === "configsvr" });
    return { ...member, name, address: `${name}/127.0.0.1:${port}` };
  }
  const [config, ...shards] = await Promise.all([
    startSet("config0", "configsvr"),
    startSet("shard0", "shardsvr"),
    startSet("shard1", "shardsvr"),
  ]);
  const port = await getPort({ host: "127.0.0.1" });
  const mongos = await startMongoProcess("mongos", join(folder, "mongos"), port, ["--configdb", config.address]);
  for (const { name, address } of shards) await mongos.admin.command({ addShard: address, name });
  return {
    uri: `mongodb://127.0.0.1:${port}/messagebox`,
    admin: mongos.admin,
    shards,
    stop: () => Promise.all([mongos, config, ...shards].map((each) => each.kill())),
  };
}
