import { noticesName, topicName } from "../directory/names.ts";
import { hashOf } from "../mailbox/fingerprint.ts";
import type { Draft } from "../mailbox/new-segment.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import { CallOrder } from "./call-order.ts";
import type { Engine } from "./parts.ts";

/**
 * Posts once for each kind and id: into the account's topic and that of the mailbox's site, so that
 * neither's readers take it from the other's.
 */
export async function postNotice(
  { directory, inserter }: Engine,
  about: Mailbox,
  kind: string,
  id: string,
  details: object,
): Promise<void> {
  const account = await directory.cache.account(about.account);
  const body = JSON.stringify({ [about.kind]: about.name, ...(about.site && { site: about.site }), ...details });
  const labels = { type: `messagebox.${kind}`, tags: [], ref: `${about.kind}:${about.name}`, group: "", record: "" };
  const draft: Draft = {
    envelope: {
      senderId: "",
      sender: "$messagebox",
      site: about.site,
      recordScope: "",
      queuedMs: 0,
      trace: null,
      ...labels,
    },
    content: { headers: [], body },
    size: Buffer.byteLength(body),
    labelBytes: 0,
    delayMs: 0,
    lifetimeMs: Infinity,
    isRequest: false,
    assignment: null,
  };
  const topics = [...new Set(["", about.site])].flatMap(
    (site) => account?.topicByName(topicName(site, noticesName).full) ?? [],
  );
  const key = { hash: hashOf(kind, id), fingerprint: "" };
  const posting = { drafts: [draft], key, group: null, order: new CallOrder(), position: 0 };
  await Promise.all(topics.map((mailbox) => inserter.insert({ ...posting, mailbox })));
}
