import { asError, attempt, quote, Refusal } from "../base/refusal.ts";
import type { Caller } from "../directory/account.ts";
import type { Directory } from "../directory/directory.ts";
import { findFeeds } from "../directory/mailbox-lookup.ts";
import type { AnyMailbox } from "../directory/mailboxes.ts";
import { routesFrom } from "../directory/routing.ts";
import { findTopicToPost } from "../directory/topics.ts";
import type { Draft } from "../mailbox/new-segment.ts";
import { type Audience, addressOf } from "./address.ts";
import { assignmentTerms, findHolder } from "./assignment.ts";
import { type NewMessage, toDraft } from "./draft.ts";
import { noRoute } from "./post-refusals.ts";

/** A message that has passed its checks, with its position in the call. */
export interface Checked {
  readonly position: number;
  readonly draft: Draft;
  readonly key: string;
  readonly firstTryAt: number;
}

export interface MailboxItem extends Checked {
  readonly mailbox: AnyMailbox;
  /** How many messages before it have an owner. Those may be refused on one try and not the next. */
  readonly ownersBefore: number;
}

export interface PublicationItem extends Checked {
  readonly audience: Audience;
  readonly requireRecipients: boolean;
}

/** Finds where each message of a call goes, and checks it. Each name is looked up once. */
export async function checkPost(
  directory: Directory,
  caller: Caller,
  messages: readonly (NewMessage | Error)[],
): Promise<(MailboxItem | PublicationItem | Error)[]> {
  const addresses = messages.map((message) => (message instanceof Error ? message : attempt(() => addressOf(message))));
  const topicNames = new Set<string>();
  const feedNames = new Set<string>();
  const holderNames = new Set<string>();
  for (const address of addresses) {
    if ("topic" in address) topicNames.add(address.topic);
    else if ("endpoint" in address) feedNames.add(address.endpoint);
  }
  for (const message of messages) {
    if (!(message instanceof Error) && message.owner) holderNames.add(message.ownerEndpoint);
  }
  const [topicNamed, holderNamed, feeds] = await Promise.all([
    findEach(topicNames, (name) => findTopicToPost(directory, caller, name)),
    findEach(holderNames, (name) => findHolder(directory, caller, name)),
    findFeeds(directory, caller, { name: [...feedNames] }),
    // Routes are then as fresh as the feeds.
    topicNames.size === 0 || feedNames.size > 0 ? directory.cache.catchUp() : undefined,
  ]);
  const feedsByName = new Map(feeds.map((feed) => [feed.name, feed]));

  let ownersBefore = 0;
  return messages.map((message, position) =>
    attempt(() => {
      const address = addresses[position];
      if (message instanceof Error || !address || address instanceof Error) throw address;
      const { key, owner, type, firstTryAt, requireRecipients } = message;
      if (owner) ownersBefore += 1;
      // Before any look-up's result, so that the kind of error does not tell which names exist.
      const draft = toDraft(caller, message);
      if ("names" in address) return { position, key, firstTryAt, audience: address, requireRecipients, draft };

      const mailbox = "topic" in address ? topicNamed(address.topic) : feedsByName.get(address.endpoint);
      if (!mailbox || (owner && mailbox.kind === "feed" && !routesFrom(caller, type)(mailbox.endpoint))) {
        throw noRoute(caller.identity.name, "endpoint" in address ? address.endpoint : "", type);
      }
      const direction = mailbox.kind === "topic" ? mailbox.direction : "any";
      if (message.isRequest && direction !== "request" && direction !== "any") {
        throw new Refusal("WRONG_DIRECTION", `${quote(mailbox.name)} is not a topic for requests`);
      }
      const assignment = owner ? assignmentTerms(holderNamed(message.ownerEndpoint), mailbox, owner, Infinity) : null;
      const isRequest = draft.isRequest || direction === "request";
      return {
        position,
        key,
        firstTryAt,
        mailbox,
        ownersBefore,
        draft: assignment || isRequest ? { ...draft, assignment, isRequest } : draft,
      };
    }),
  );
}

/** The getter throws what its look-up threw. */
async function findEach<Found>(
  names: ReadonlySet<string>,
  find: (name: string) => Promise<Found>,
): Promise<(name: string) => Found> {
  const found = new Map(
    await Promise.all([...names].map(async (name) => [name, await find(name).catch(asError)] as const)),
  );
  return (name) => {
    const result = found.get(name);
    if (result instanceof Error) throw result;
    return result as Found;
  };
}
