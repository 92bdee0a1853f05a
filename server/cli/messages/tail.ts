import type { Command } from "commander";
import type { Delivery, Messagebox, Sources } from "../../../sdk/node.ts";
import { limits } from "../../mailbox/limits.ts";
import { withClient, withClientFlags } from "../client-command.ts";
import { badInput, exitCodes } from "../exit-code.ts";
import { parseCount } from "../fields/flag-values.ts";
import { stopSignal } from "../stop-signal.ts";
import { write } from "../terminal/output.ts";
import { follow } from "./follow.ts";
import { type ReadingFlags, readOptionsOf, sourcesOf, withReadingFlags } from "./reading.ts";
import { showDelivery } from "./show.ts";

interface TailFlags extends ReadingFlags {
  readonly max?: number;
}

/** After Ctrl-C, how long it waits for an output that nobody reads. What it holds returns when the leases end. */
const lastWriteMs = 5000;

export function addTailCommand(program: Command): void {
  const command = program
    .command("tail")
    .description("take messages as they come, print them, and ack what is printed");
  withReadingFlags(command).option("-n, --max <number>", "end after this many messages", parseCount);
  withClientFlags(command, [
    "messagebox tail '*/picks' --json >> picks.ndjson",
    "messagebox tail --own-feed --as device",
    "messagebox message list --topic picks    # looks without taking",
  ]).action((topics: string[], flags: TailFlags) => {
    const sources = sourcesOf(topics, flags);
    return withClient(flags, (box) => tail(box, sources, flags));
  });
}

function tail(box: Messagebox, sources: Sources, flags: TailFlags): Promise<void> {
  const maxUnacked = Math.min(flags.max ?? Infinity, limits.batchItems);
  const options = { ...readOptionsOf(flags), concurrency: 1, maxUnacked, ackLast: true };
  void stopSignal().then(() => setTimeout(leaveIfBlocked, lastWriteMs).unref());
  return follow({
    subscribe: (handler, onError) => box.subscribe(sources, handler, { ...options, onError }),
    handle: (delivery) => writeOut(delivery, flags),
    count: flags.max,
    greeting: "Taking messages as they come.",
  });
}

function leaveIfBlocked(): void {
  if (process.stdout.writableLength > 0) process.exit(exitCodes.interrupted);
}

function writeOut(delivery: Delivery, flags: TailFlags): Promise<void> {
  if (!delivery.isRequest) return write(showDelivery(delivery, flags));
  throw badInput(`${delivery.id} is a request, which an ack would leave unanswered. Use "messagebox respond".`);
}
