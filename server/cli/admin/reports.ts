import type { JsonObject } from "@bufbuild/protobuf";
import type { Command } from "commander";
import { AdminService, MailboxService } from "../../../sdk/node.ts";
import { addCalls } from "./call.ts";
import { mailboxFlags } from "./mailbox-flags.ts";
import { ask, printDetails, table, type View } from "./views.ts";

const { method } = MailboxService;

export function addReportCommands(program: Command): void {
  addCalls(program, {
    overview: {
      method: method.getOverview,
      description: "sum up the backlog and traffic of the account or a site",
      flags: { site: "only this site", period: "the traffic to show" },
      view: forPeople(({ traffic, ...backlog }) => ({ ...backlog, traffic: (traffic as JsonObject[]).filter(isBusy) })),
      examples: ["--site lyon --period last-day"],
    },
    stats: {
      method: method.getStats,
      description: "count what each mailbox holds, and what has passed through it",
      flags: mailboxFlags(),
      view: table(
        ...["topic", "feed", "delayed", "ready", "leased", "dead", "oldestAge", "heldGroups"],
        ["lastHour.posted", "posted 1h"],
        ["lastHour.acked", "acked 1h"],
        ["lastHour.failed", "failed 1h"],
      ),
      examples: ["", "--feed scanner-42 --json"],
    },
    owners: {
      method: method.listOwners,
      description: "list the owner labels that hold something",
      flags: mailboxFlags(),
      view: table("owner", "endpoint", "topics", "feeds"),
      examples: ["--topic emails"],
    },
    "roll-call": {
      method: method.rollCall,
      description: "tell how each recipient's copy of a publication stands",
      operands: { id: "as post printed it" },
      flags: { states: "list only the recipients in this state" },
      examples: ["ID --state ready"],
    },
    audit: {
      method: AdminService.method.listAuditRecords,
      description: "list the changes that admins have made or tried, newest first",
      view: table("time", "caller", "call", "outcome", "request"),
      examples: ["", "--json"],
    },
    settings: {
      method: AdminService.method.getSettings,
      description: "show the key's name, and the server's version, limits and configuration",
      view: forPeople(({ topicDefaults, feedDefaults, listenerDefaults, ...rest }) => rest),
      examples: ["", "--json    # also has the defaults of topics, feeds and listeners"],
    },
  });
}

/** Shows people a part of the reply, and scripts all of it. */
function forPeople(shorten: (reply: JsonObject) => JsonObject): View {
  return {
    async show(asking) {
      const reply = await ask(asking);
      await printDetails(asking, asking.flags.json ? reply : shorten(reply));
    },
  };
}

function isBusy({ traffic }: JsonObject): boolean {
  return Object.values(traffic ?? {}).some((count) => Number(count) > 0);
}
