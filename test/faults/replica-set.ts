import { join } from "node:path";
import getPort from "get-port";
import { eventually, initiate, startMongoProcess } from "../support/mongod.ts";
import { startLink } from "./link.ts";

const name = "faults";

/** Three members, each known only by the address of a link in front of it. */
export async function startReplicaSet(folder, onStop) {
  const members = await Promise.all([0, 1, 2].map((number) => startMember(join(folder, `member-${number}`), onStop)));
  const hosts = members.map(({ link }) => `127.0.0.1:${link.port}`);
  // Quicker than the defaults, so that a short run sees several elections.
  const settings = { electionTimeoutMillis: 2000, heartbeatIntervalMillis: 500, catchUpTimeoutMillis: 0 };
  await initiate(members[0].process, name, hosts, { settings });
  const each = (command) =>
    Promise.all(members.map((member) => member.process.admin.command(command).catch(() => ({}))));

  return {
    uri: `mongodb://${hosts.join(",")}/messagebox?replicaSet=${name}`,
    members,
    primary: () =>
      eventually(
        "a primary",
        async () => members[(await each({ hello: 1 })).findIndex((reply) => reply.isWritablePrimary)],
      ),
    isHealthy: () =>
      eventually("three healthy members", async () =>
        (await each({ hello: 1 })).every((reply) => reply.primary && (reply.isWritablePrimary || reply.secondary)),
      ),
    /** A member counts up this id with each rollback, and with each start after a crash. */
    rollbackIdOf: async (member) => (await member.process.admin.command({ replSetGetRBID: 1 })).rbid,
  };
}

async function startMember(folder, onStop) {
  const port = await getPort({ host: "127.0.0.1" });
  const member = {
    link: await startLink((greeting) => ({ port, kind: greeting.includes("messagebox") ? "server" : "member" })),
    async start() {
      member.process = await startMongoProcess("mongod", folder, port, ["--replSet", name]);
    },
  };
  await member.start();
  onStop(() => member.process.kill().finally(member.link.close));
  return member;
}
