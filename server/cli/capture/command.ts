import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Command, Option } from "commander";
import { MessageboxError } from "../../../sdk/node.ts";
import { asError } from "../../base/refusal.ts";
import { type ConnectionFlags, connectTo, withConnectionFlags } from "../connection.ts";
import { parseDuration } from "../fields/flag-values.ts";
import { parseList } from "../server-flags.ts";
import { stopSignal } from "../stop-signal.ts";
import { capture } from "./capture.ts";
import type { Shape } from "./change-message.ts";
import { CheckpointFile } from "./checkpoint.ts";
import type { Capture } from "./job.ts";
import { Sink } from "./sink.ts";
import { isOutage, openSource } from "./source.ts";

interface CaptureFlags extends ConnectionFlags, Shape {
  readonly collection: string[];
  readonly topic?: string;
  readonly publish?: boolean;
  readonly initial?: boolean;
  readonly state?: string;
}

const retryMs = 1000;

export function captureCommand(): Command {
  return withConnectionFlags(new Command("capture"))
    .description("post each saved change of the MongoDB in MESSAGEBOX_CAPTURE_URI")
    .requiredOption("--collection <names>", "the collections to watch, separated by commas", parseList)
    .addOption(new Option("--topic <name>", "post to this topic").conflicts("publish"))
    .option("--publish", "post to the feeds that subscribe to record.saved and record.deleted")
    .option("--changed-fields", "send an update's changed fields, in place of the whole document")
    .addOption(
      new Option("--group-by <what>", "what an ordered mailbox keeps in order")
        .choices(["all", "collection", "record"])
        .default("all"),
    )
    .option("--delay <duration>", "hold each change back, so that a mistake can be corrected first", parseDuration)
    .option("--initial", "first export the documents that exist, once")
    .option("--state <file>", "where it notes how far it has come (default: capture.json in the data folder)")
    .addHelpText(
      "after",
      "\nExample:\n  MESSAGEBOX_CAPTURE_URI=mongodb://db.example.com/museum \\\n" +
        "    messagebox capture --collection objects,people --topic changes --initial",
    )
    .action(run);
}

async function run(flags: CaptureFlags): Promise<void> {
  if (!flags.topic && !flags.publish) throw new Error("Say where the changes go, with --topic or --publish.");
  const collections = [...new Set(flags.collection)].sort();
  const stopping = new AbortController();
  const source = await openSource(collections);
  try {
    const job = { database: source.databaseName, collections, destination: flags.topic ?? "" };
    const checkpoints = await CheckpointFile.open(flags.state ?? join(flags.dataDir, "capture.json"), job);
    const box = await connectTo(flags, "backend", { retryFor: "3s" });
    const sink = new Sink(box, flags.topic ?? { publish: true });
    void stopSignal().then(() => stopping.abort());
    await keepCapturing({
      ...{ source, collections, checkpoints, sink },
      shape: flags,
      initial: flags.initial === true,
      signal: stopping.signal,
    }).finally(() => box.close());
  } finally {
    await source.client.close();
  }
}

/** Goes back to the checkpoint after an outage of either side. The posts' keys make that safe. */
async function keepCapturing(job: Capture): Promise<void> {
  let lastWarning = "";
  while (!job.signal.aborted) {
    try {
      await capture(job);
    } catch (error) {
      if (!(error instanceof MessageboxError ? error.retryable : isOutage(error))) throw error;
      const warning = `Waiting, with nothing lost: ${asError(error).message}`;
      if (warning !== lastWarning) console.error(warning);
      lastWarning = warning;
      await setTimeout(retryMs);
    }
  }
}
