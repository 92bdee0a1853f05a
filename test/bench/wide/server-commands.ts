import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { MongoClient } from "mongodb";
import { startLocalMongodb } from "../../../server/cli/local-mongodb/start.ts";
import { anyPorts, runCli } from "../../support/cli.ts";
import { startShardedCluster } from "../../support/sharded-cluster.ts";
import { timeCommand } from "./run-command.ts";
import { timeRow } from "./time-row.ts";

const serving = (run) => run.serving();

async function database({ dataFolder, props }) {
  const mongodb = await startLocalMongodb(join(dataFolder, "mongodb"));
  props.onClear(() => mongodb.stop());
  return { MESSAGEBOX_MONGODB_URI: mongodb.uri };
}

async function server(given) {
  const env = await database(given);
  const run = runCli(["serve", ...anyPorts, "--metrics-port", "0"], env);
  given.props.onClear(() => run.stop());
  const urls = JSON.parse(await run.prints("stderr", /^\{.*"msg":"serving"\}$/m));
  return { ...urls, pid: run.pid, uri: env.MESSAGEBOX_MONGODB_URI };
}

/** The commands that open a database. They run on the data once the suite's own server has let go of it. */
export const serverCommands = {
  "dev, until it serves": ({ dataFolder }) => ({ args: ["--data-dir", dataFolder, ...anyPorts], until: serving }),
  "serve, until it serves": async (given) => ({ args: anyPorts, env: await database(given), until: serving }),
  "account create": async (given) => ({ args: [randomUUID()], env: await database(given) }),
  "account add-key": async (given) => ({ args: ["demo", randomUUID()], env: await database(given) }),
  "capture, until it watches": async (given) => {
    const { uri, grpcUrl } = await server(given);
    const source = uri.replace("/messagebox?", "/museum?");
    const client = new MongoClient(source);
    await client
      .db()
      .createCollection("objects")
      .finally(() => client.close());
    const state = join(given.scratch, randomUUID());
    return {
      args: ["--collection", "objects", "--topic", "deep", "--url", grpcUrl, "--state", state],
      env: { MESSAGEBOX_CAPTURE_URI: source, MESSAGEBOX_KEY: given.keys.admin },
      until: (run) => run.prints("stderr", /Watching/),
    };
  },
  "shard, an empty cluster": async ({ scratch, props }) => {
    const cluster = await startShardedCluster(join(scratch, randomUUID()), []);
    props.onClear(cluster.stop);
    return { args: [], env: { MESSAGEBOX_MONGODB_URI: cluster.uri } };
  },
};

export async function* timeServerCommands(given, isChosen) {
  for (const [name, row] of Object.entries(serverCommands).filter(([name]) => isChosen(`messagebox ${name}`))) {
    yield [`messagebox ${name}`, await timeCommand(name, () => row(given), given.props, {})];
  }
  for (const [name, measure] of Object.entries(background)) if (isChosen(name)) yield [name, await measure(given)];
}

const background = {
  "server: a scrape of its metrics": async (given) => {
    const prepare = async () => {
      const { metricsUrl } = await server(given);
      return async () => {
        const text = await (await fetch(metricsUrl)).text();
        if (!/^messagebox_backlog_messages\{state="ready"\} \d/m.test(text))
          throw new Error("the scrape has no counts");
      };
    };
    return { ms: await timeRow(prepare, given.props, { maxRuns: 1, budgetMs: 0 }) };
  },

  "server: CPU time in ten idle seconds, with MongoDB's": async (given) => {
    const { pid } = await server(given);
    const pids = [pid, Number(await readFile(join(given.dataFolder, "mongodb", "mongod.pid"), "utf8"))];
    const before = await cpuMsOf(pids);
    await setTimeout(10_000);
    const ms = (await cpuMsOf(pids)) - before;
    await given.props.clear();
    return { ms };
  },
};

/** From Linux's account of the processes, which is in hundredths of a second. */
async function cpuMsOf(pids) {
  const stats = await Promise.all(pids.map((pid) => readFile(`/proc/${pid}/stat`, "utf8")));
  const ticks = stats.flatMap((stat) => stat.slice(stat.lastIndexOf(")")).split(" ").slice(12, 14));
  return ticks.reduce((sum, count) => sum + 10 * count, 0);
}
