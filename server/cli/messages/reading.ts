import { type Command, Option } from "commander";
import { feed, type PollOptions, type Sources } from "../../../sdk/node.ts";
import type { ClientFlags } from "../client-command.ts";
import { badInput } from "../exit-code.ts";
import { counted } from "../terminal/counted.ts";
import { note } from "../terminal/output.ts";
import type { ShowFlags } from "./show.ts";

export interface ReadingFlags extends ClientFlags, ShowFlags {
  readonly owner?: string;
}

export function ownFeedFlag(): Option {
  return new Option("--own-feed", "read the feed of the key's endpoint");
}

/** What `poll` and `tail` have in common. */
export function withReadingFlags(command: Command): Command {
  return command
    .argument("[topics...]", "the topics to read; */picks is that of every site")
    .addOption(ownFeedFlag())
    .option("--owner <label>", "a label for the leases")
    .addOption(new Option("--raw", "print only the bodies, each followed by a line end").conflicts("json"));
}

export function sourcesOf(topics: readonly string[], { ownFeed }: ClientFlags): Sources {
  if (topics.length === 0 && !ownFeed) throw badInput("Name a topic, or give --own-feed.");
  return ownFeed ? [...topics, feed] : topics;
}

export function readOptionsOf({ owner }: ReadingFlags): Pick<PollOptions, "owner" | "onExpired"> {
  return { owner, onExpired: (count) => note(`${counted(count, "message")} expired in the feed since it was read.`) };
}
