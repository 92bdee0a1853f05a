import { mkdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { MongoClient } from "mongodb";
import { findMongod } from "../../server/cli/local-mongodb/find-mongod.ts";
import { spawnGuarded } from "../../server/cli/local-mongodb/guard.ts";

/** Repeats `attempt` until it gives something. For programs that announce nothing when they are ready. */
export async function eventually(what, attempt, withinMs = 120_000) {
  let failure;
  for (const giveUpAt = performance.now() + withinMs; performance.now() < giveUpAt; await setTimeout(100)) {
    const result = await attempt().catch((error) => {
      failure = error;
    });
    if (result) return result;
  }
  throw new Error(`gave up waiting for ${what}`, { cause: failure });
}

/** One process of a cluster on loopback, without a password. `admin` talks to it alone. */
export async function startMongoProcess(name, folder, port, args) {
  await mkdir(folder, { recursive: true });
  const pidFile = join(folder, "pid");
  const common = ["--port", port, "--bind_ip", "127.0.0.1", "--pidfilepath", pidFile, "--nounixsocket", "--quiet"];
  const storage = name === "mongod" ? ["--dbpath", folder, "--wiredTigerCacheSizeGB", 0.5, "--oplogSize", 1024] : [];
  const program = spawnGuarded(join(dirname(await findMongod()), name), [...common, ...storage, ...args].map(String));
  const client = new MongoClient(`mongodb://127.0.0.1:${port}/?directConnection=true`, {
    serverSelectionTimeoutMS: 1000,
    socketTimeoutMS: 60_000,
  });
  const admin = client.db("admin");
  const ended = program.exited.then(() => Promise.reject(new Error(`${name} has ended:\n${program.output()}`)));
  let hasEnded = false;
  ended.catch(() => (hasEnded = true));
  await Promise.race([eventually(name, () => client.connect()), ended]);
  const pid = Number(await readFile(pidFile, "utf8"));
  return {
    admin,
    client,
    async kill() {
      await client.close();
      if (!hasEnded) process.kill(pid, "SIGKILL");
      await program.exited;
    },
  };
}

/** Makes a replica set of members that are known by these addresses, and waits for its primary. */
export async function initiate({ admin }, name, hosts, config = {}) {
  const members = hosts.map((host, _id) => ({ _id, host }));
  await admin.command({ replSetInitiate: { _id: name, members, ...config } });
  await eventually(`a primary of ${name}`, async () => (await admin.command({ hello: 1 })).primary);
}
