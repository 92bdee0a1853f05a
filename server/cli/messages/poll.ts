import { type Command, Option } from "commander";
import type { Delivery, Messagebox, Sources } from "../../../sdk/node.ts";
import { limits } from "../../mailbox/limits.ts";
import { withClient, withClientFlags } from "../client-command.ts";
import { badInput, Failure } from "../exit-code.ts";
import { parseCount, parseDuration } from "../fields/flag-values.ts";
import { write } from "../terminal/output.ts";
import { type ReadingFlags, readOptionsOf, sourcesOf, withReadingFlags } from "./reading.ts";
import { showBody, showDelivery } from "./show.ts";

interface PollFlags extends ReadingFlags {
  readonly max: number;
  readonly wait?: number;
  readonly lease?: number;
  readonly hold?: boolean;
  readonly ack: boolean;
}

export function addPollCommand(program: Command): void {
  const command = program.command("poll").description("take waiting messages, print them, and ack what is printed");
  withReadingFlags(command)
    .option("-n, --max <number>", "the most messages to take; with 1, --raw adds no line end", parseCount, 1)
    .option("--wait <duration>", "how long to wait for the first, up to 5m (default: not at all)", parseDuration)
    .option("--no-ack", "leave them leased, and print their receipts, as it always does for requests")
    .option("--lease <duration>", "how long they are leased (default: the mailbox's setting)", parseDuration)
    .addOption(
      new Option("--hold", "like --no-ack, but until they are released").implies({ ack: false }).conflicts("lease"),
    );
  withClientFlags(command, [
    "messagebox poll picks --max 100 --wait 30s --json",
    "messagebox poll photos --raw > photo.jpg",
    "messagebox poll emails --hold --owner worker-1",
  ]).action((topics: string[], flags: PollFlags) => {
    if (flags.raw && !flags.ack) throw badInput("--raw has no place for the receipts; use --json.");
    const sources = sourcesOf(topics, flags);
    return withClient(flags, (box) => poll(box, sources, flags));
  });
}

async function poll(box: Messagebox, sources: Sources, flags: PollFlags): Promise<void> {
  const { max, lease, hold } = flags;
  let taken = 0;
  while (taken < max) {
    const deliveries = await box.poll(sources, {
      ...{ ...readOptionsOf(flags), lease, hold },
      maxMessages: Math.min(max - taken, limits.batchItems),
      wait: taken === 0 ? flags.wait : 0,
      ackLast: true,
    });
    if (deliveries.length === 0) break;
    await writeOut(deliveries, flags);
    taken += deliveries.length;
  }
  if (taken === 0) throw new Failure("nothingCame", "No message is ready.");
}

/** Acks each message once it is written, and gives back those that could not be. */
async function writeOut(deliveries: readonly Delivery[], flags: PollFlags): Promise<void> {
  const acks: Promise<unknown>[] = [];
  let written = 0;
  try {
    for (const delivery of deliveries) {
      // An ack would end a request without its response.
      const acksIt = flags.ack && !delivery.isRequest;
      const isExact = flags.raw && flags.max === 1;
      await write(isExact ? showBody(delivery) : showDelivery(delivery, flags, acksIt ? "" : delivery.receipt));
      written += 1;
      if (acksIt) acks.push(delivery.ack().catch((error: unknown) => error));
    }
  } catch (error) {
    await Promise.all(acks);
    await Promise.allSettled(deliveries.slice(written).map((delivery) => delivery.release()));
    throw error;
  }
  const failedAck = (await Promise.all(acks)).find(Boolean);
  if (failedAck) throw failedAck;
}
