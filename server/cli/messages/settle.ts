import type { Command } from "commander";
import type { Messagebox, MessageboxError } from "../../../sdk/node.ts";
import { printResults } from "../admin/results.ts";
import { type ClientFlags, withClient, withClientFlags } from "../client-command.ts";
import { parseDuration } from "../fields/flag-values.ts";

interface SettleFlags extends ClientFlags {
  readonly error?: string;
  readonly delay?: number;
  readonly lease?: number;
}

type Settle = (held: ReturnType<Messagebox["byReceipt"]>, flags: SettleFlags) => Promise<void>;

export function addSettleCommands(program: Command): void {
  const add = (name: string, description: string): Command =>
    program.command(name).description(description).argument("<receipts...>", "as poll --no-ack printed them");

  onEachReceipt(add("ack", "end leased messages"), "RECEIPT", (held) => held.ack());
  onEachReceipt(
    add("release", "give leased messages back")
      .option("--error <text>", "what went wrong, which counts a failure")
      .option("--delay <duration>", "how long until they are ready again", parseDuration),
    "RECEIPT --error 'the printer is jammed'",
    (held, { error, delay }) => held.release({ error, delay }),
  );
  onEachReceipt(
    add("reject", "make leased messages dead").requiredOption("--error <text>", "why no retry can help"),
    "RECEIPT --error 'unknown article'",
    (held, { error }) => held.reject(error),
  );
  onEachReceipt(
    add("extend", "start leases anew").option("--lease <duration>", "for how long (default: as before)", parseDuration),
    "RECEIPT --lease 10m",
    (held, { lease }) => held.extend(lease),
  );
}

function onEachReceipt(command: Command, example: string, settle: Settle): void {
  withClientFlags(command, [`messagebox ${command.name()} ${example}`]).action(
    (receipts: string[], flags: SettleFlags) =>
      withClient(flags, async (box) => {
        const results = receipts.map((item) =>
          settle(box.byReceipt(item), flags).then(
            () => ({ item }),
            (error: MessageboxError) => ({ item, error }),
          ),
        );
        await printResults(await Promise.all(results), flags);
      }),
  );
}
