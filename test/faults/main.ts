import { randomInt } from "node:crypto";
import { rm, writeFile } from "node:fs/promises";
import { EventKind, MessageState } from "@messagebox/sdk";
import { Command } from "commander";
import { toMs } from "../../sdk/duration.ts";
import { runCli, scratchFolder } from "../support/cli.ts";
import { eventually } from "../support/mongod.ts";
import { check } from "./check.ts";
import { strike } from "./faults.ts";
import { startReplicaSet } from "./replica-set.ts";
import { startServers } from "./servers.ts";
import { mailboxes, startWorkload } from "./workload.ts";

const {
  seed,
  duration,
  history: historyFile,
} = new Command("npm run test:faults --")
  .option("--seed <seed>", "chooses the workload and the faults", String(randomInt(1e6)))
  .option("--duration <time>", "how long faults strike; each does at least once", toMs, 30_000)
  .option("--history <file>", "where to write the history, as JSON")
  .parse()
  .opts();

/** Longer than it takes servers to finish what a dead one has left. */
const drainMs = 240_000;
const openStates = [MessageState.DELAYED, MessageState.READY, MessageState.LEASED, MessageState.DEAD];

async function readStored(admin) {
  const stored = [];
  for await (const { message, state, timeline } of admin.listMessages(mailboxes)) {
    const wasReplaced = timeline.some(({ kind }) => kind === EventKind.REPLACED);
    const isOpen = openStates.includes(state);
    stored.push({ mailbox: message.topic || message.feed, body: message.ref, id: message.id, isOpen, wasReplaced });
  }
  return stored;
}

async function isDrained(admin) {
  const stats = await admin.mailbox.getStats(mailboxes);
  return stats.mailboxes.every(({ delayed, ready, leased }) => delayed + ready + leased === 0);
}

function report(history, faults, violations) {
  const posts = (outcome) => history.posts.filter((post) => post.outcome === outcome).length;
  console.table(faults);
  console.table({
    "posts confirmed": posts("confirmed"),
    "posts unknown": posts("unknown"),
    "posts refused": posts("refused"),
    "requests answered": history.requests.filter(({ outcome }) => outcome === "ANSWERED").length,
    deliveries: history.handlings.length,
    "deliveries that were repeats": history.handlings.filter(({ attempt }) => attempt > 1).length,
    "messages stored": history.stored.length,
  });
  for (const [promise, found] of Object.entries(violations)) {
    console.log(
      found.length === 0
        ? `ok      ${promise}`
        : `BROKEN  ${promise}: ${found.length}, such as ${found.slice(0, 5).join("; ")}`,
    );
  }
}

const folder = await scratchFolder();
const stops = [() => rm(folder, { recursive: true, force: true })];
const onStop = (stop) => stops.unshift(stop);
try {
  console.log(`Seed ${seed}, ${duration / 1000} s of faults.`);
  const replicaSet = await startReplicaSet(folder, onStop);
  await replicaSet.isHealthy();
  const created = await runCli(["account", "create", "faults"], { MESSAGEBOX_MONGODB_URI: replicaSet.uri }).exited;
  if (created.code !== 0) throw new Error(created.stderr);
  const cluster = await startServers(replicaSet.uri, onStop);
  const workload = await startWorkload({ cluster, adminKey: created.stdout.trim(), seed }, onStop);
  onStop(() => Promise.all([workload.stopWriting(), workload.stopReading()]));

  const { counts, failedStops } = await strike({ replicaSet, cluster, seed, durationMs: duration });
  await workload.stopWriting();
  console.log("Draining.");
  // What is still open after this is for the checker to report.
  await eventually("the backlogs to drain", () => isDrained(workload.admin), drainMs).catch(() => {});
  const history = { ...workload.history, stored: await readStored(workload.admin) };
  if (historyFile) await writeFile(historyFile, JSON.stringify(history));

  const idle = [...mailboxes.topics, ...mailboxes.feeds].filter(
    (name) => !history.handlings.some(({ mailbox }) => mailbox === name),
  );
  const violations = {
    ...check(history, workload.orderedMailboxes),
    "every mailbox was used": idle,
    "servers stopped when asked": failedStops,
  };
  report(history, counts, violations);
  if (Object.values(violations).flat().length > 0) process.exitCode = 1;
} finally {
  for (const stop of stops) await stop();
}
