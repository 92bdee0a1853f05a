import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Direction } from "@messagebox/sdk";
import { runCli, scratchFolder } from "../support/cli.ts";
import { timeOf } from "./measure.ts";

/** Whole commands, from start to exit, with `count` lines of 256 bytes and `topics` topics. */
export async function cli(messagebox, count = 200_000, topics = 500) {
  const folder = await scratchFolder();
  const { key } = await messagebox.admin.admin.createAdminKey({ adminKey: { name: "cli" } });
  const env = {
    MESSAGEBOX_URL: messagebox.urls.grpcUrl,
    MESSAGEBOX_KEY: key,
    NODE_OPTIONS: "--import=data:text/javascript,process.on('exit',()=>console.error(process.resourceUsage().maxRSS))",
  };
  const rows = {};

  async function measure(name, args, { runs = 1, messages, output } = {}) {
    let ended;
    const ms = await timeOf(runs, async () => {
      ended = await runCli(args, env).exited;
    });
    if (ended.code !== 0) throw new Error(`${name} failed: ${ended.stderr}`);
    if (output && ended.stdout !== output) throw new Error(`${name} did not print every line in order`);
    rows[name] = {
      seconds: Number((ms / 1000).toFixed(2)),
      "peak MiB": Math.round(/(\d+)\n$/.exec(ended.stderr)[1] / 1024),
      ...(messages && { "messages a second": Math.round(messages / (ms / 1000)) }),
    };
  }

  async function saved(name, text) {
    await writeFile(join(folder, name), text);
    return join(folder, name);
  }

  try {
    await messagebox.createTopic("cli-one", Direction.ANY);
    await measure("post one message", ["post", "cli-one", "hello"], { runs: 9 });

    const lines = Array.from({ length: count }, (_, n) => `${`{"n":${n},"pad":"`.padEnd(254, "x")}"}\n`).join("");
    const file = await saved("lines.ndjson", lines);
    for (const reader of ["tail", "poll"]) {
      const topic = `cli-${reader}`;
      await messagebox.createTopic(topic, Direction.ANY);
      await measure("post --ndjson", ["post", topic, "--ndjson", "--file", file], { messages: count });
      await measure(reader, [reader, topic, "--raw", "--max", String(count)], { messages: count, output: lines });
    }

    const entries = Array.from({ length: topics }, (_, n) => `  - { name: cli-${n}, direction: any }\n`);
    const account = await saved("account.yaml", `topics:\n${entries.join("")}`);
    await measure(`apply, ${topics} new topics`, ["apply", account]);
    await measure("apply, nothing to change", ["apply", account], { runs: 3 });
    await measure("export", ["export"], { runs: 3 });
    await measure("topic list", ["topic", "list"], { runs: 3 });
  } finally {
    await rm(folder, { recursive: true });
  }
  return { title: `The command line, with ${count} lines of 256 bytes`, rows };
}
