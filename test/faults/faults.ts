import { setTimeout } from "node:timers/promises";
import { eventually } from "../support/mongod.ts";
import { randomOf } from "./random.ts";

// Each fault strikes, and returns the function that heals it.

function serverFaults({ servers, links }, random, failedStops) {
  const restart = (signal, skewMs) => async () => {
    const server = random.pick(servers);
    const { code, stderr } = await server.process.stop(signal);
    if (code) failedStops.push(`${server.name}:\n${stderr.split("\n").slice(-12).join("\n")}`);
    return () => server.start(skewMs?.());
  };
  const onLinks = (fault) => () => {
    const { name } = random.pick(servers);
    const heals = links.map((link) => link[fault](name));
    return () => heals.map((heal) => heal());
  };
  return {
    "server killed": restart("SIGKILL"),
    "server restarted with its clock skewed": restart("SIGTERM", () => random.between(-3_600_000, 3_600_000)),
    "server paused"() {
      const { pid } = random.pick(servers).process;
      process.kill(pid, "SIGSTOP");
      return () => process.kill(pid, "SIGCONT");
    },
    "link to clients cut": onLinks("cut"),
    "link to clients stalled": onLinks("stall"),
  };
}

function databaseFaults(replicaSet, count) {
  const onPrimary = (strike) => async () => strike(await replicaSet.primary());
  return {
    "primary killed": onPrimary(async (member) => {
      await member.process.kill();
      return member.start;
    }),
    "primary stepped down": onPrimary(async ({ process: { admin } }) => {
      await admin.command({ replSetStepDown: 2, secondaryCatchUpPeriodSecs: 0, force: true });
    }),
    // It still takes writes, which no other member gets.
    "primary cut off": onPrimary(async (member) => {
      const before = await replicaSet.rollbackIdOf(member);
      const heal = member.link.cut("member");
      await eventually("another primary", async () => (await replicaSet.primary()) !== member);
      return async () => {
        heal();
        await replicaSet.isHealthy();
        const hasRolledBack = async () => (await replicaSet.rollbackIdOf(member)) > before;
        if (await eventually("a rollback", hasRolledBack, 3000).catch(() => false)) count("rollbacks");
      };
    }),
    "link to the database cut": onPrimary(({ link }) => link.cut("server")),
    "link to the database stalled": onPrimary(({ link }) => link.stall("server")),
    // On every member, since a stream stays with a primary that has stepped down.
    async "change streams broken"() {
      const isWatching = { "cursor.originatingCommand.pipeline.$changeStream": { $exists: true } };
      let broken = 0;
      for (const { admin } of replicaSet.members.map((member) => member.process)) {
        for await (const { opid } of admin.aggregate([{ $currentOp: {} }, { $match: isWatching }])) {
          broken += (await admin.command({ killOp: 1, op: opid })).ok;
        }
      }
      if (broken === 0) throw new Error("no change stream is open");
    },
  };
}

/**
 * Strikes servers and database at once, each from a shuffled deck, until the time is over and every fault
 * has struck. Returns how often each did, and the last words of servers that failed to stop.
 */
export async function strike({ replicaSet, cluster, seed, durationMs }) {
  const [counts, failedStops] = [{ rollbacks: 0 }, []];
  const count = (name) => (counts[name] = (counts[name] ?? 0) + 1);
  const endsAt = performance.now() + durationMs;

  async function deal(faults, random, recover) {
    const isOver = () => performance.now() > endsAt && Object.keys(faults).every((name) => counts[name]);
    while (!isOver()) {
      for (const name of random.shuffle(Object.keys(faults))) {
        if (isOver()) return;
        await setTimeout(random.between(1000, 4000));
        // The primary that was chosen may have lost an election meanwhile.
        const { heal } = await eventually(name, async () => ({ heal: await faults[name]() }));
        count(name);
        console.log(`${String(Math.round(performance.now() / 1000)).padStart(5)} s  ${name}`);
        if (heal) await setTimeout(random.between(500, 4000)).then(heal);
        await recover();
      }
    }
  }

  const [forServers, forDatabase] = [randomOf(seed, "servers"), randomOf(seed, "database")];
  await Promise.all([
    deal(serverFaults(cluster, forServers, failedStops), forServers, () => {}),
    deal(databaseFaults(replicaSet, count), forDatabase, replicaSet.isHealthy),
  ]);
  return { counts, failedStops };
}
