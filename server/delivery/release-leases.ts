import type { Caller } from "../directory/account.ts";
import { findMailbox } from "../directory/mailbox-lookup.ts";
import { mailboxIdOf } from "../mailbox/ids.ts";
import { checkLabel } from "../mailbox/limits.ts";
import { evict } from "../mailbox/owner-rules.ts";
import { type Lease, liveLease } from "../mailbox/run.ts";
import { indexesOf } from "../mailbox/segment.ts";
import { type Search, searchSegments } from "../store/segment-search.ts";
import type { Engine } from "./parts.ts";
import type { Writing } from "./segment-editor.ts";

/** The stream is ended first, or it would take the released messages again. */
export async function releaseReader(engine: Engine, { identity, account }: Caller, reader: string): Promise<void> {
  checkLabel("reader", reader);
  const holder = { endpointId: identity._id, endpoint: identity.name, reader, owner: "" };
  await engine.streams.end(holder);
  await engine.editor.flushed();
  const isOwn = (held: Lease): boolean => held.endpointId === identity._id && held.reader === reader;
  await releaseLeases(engine, { account: account.id, lookup: { by: "reader", holder } }, isOwn);
}

/** Releases the matching leases in the segments that a search finds, counting no failure. */
export async function releaseLeases(
  { database, directory, editor }: Writing,
  search: Search,
  matches: (held: Lease) => boolean,
): Promise<void> {
  for await (const page of searchSegments(database, search)) {
    await Promise.all(
      page.map(async ({ segment }) => {
        const runs = segment.runs.filter((run) => {
          const held = liveLease(run);
          return held && matches(held);
        });
        const mailbox = await findMailbox(directory, search.account, mailboxIdOf(segment.id));
        if (mailbox && runs.length > 0) await editor.step(mailbox, segment.id, runs.flatMap(indexesOf), evict(matches));
      }),
    );
  }
}
