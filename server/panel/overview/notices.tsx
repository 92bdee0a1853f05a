import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import type { Message, Messagebox } from "@messagebox/sdk";
import type { ReactNode } from "react";
import { readAll } from "../data/read-all.ts";
import { serverNow } from "../data/server-now.ts";
import { type CallOptions, useRead } from "../data/use-read.ts";
import { countOf } from "../format/words.ts";
import { toFound } from "../messages/find-messages.ts";
import { type Column, DataTable } from "../ui/data-table.tsx";
import { MailboxLink, pathTo, TextLink } from "../ui/links.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Section } from "../ui/section.tsx";
import { Ago } from "../ui/time.tsx";

const shown = 5;
/** Lists run oldest first, so the latest notices are found by looking back further and further. */
const lookBackMinutes = [1, 60, 24 * 60, 28 * 24 * 60];

const columns: Column<Message>[] = [
  { title: "What", cell: summaryOf },
  { title: "Where", cell: ({ ref }) => <MailboxLink {...mailboxIn(ref)} /> },
  { title: "When", cell: ({ postTime }) => <Ago time={postTime} />, isNumeric: true },
];

export function Notices({ site }: { site: string }): ReactNode {
  const topic = site ? `${site}/$notices` : "$notices";
  const query = useRead(["notices", topic], (box, options) => latestIn(box, topic, options), {
    refetchInterval: 15_000,
  });
  return (
    <Section title="Notices" actions={<TextLink to={pathTo("messages", { topic })}>All notices</TextLink>}>
      <Loaded query={query}>
        {(notices) => (
          <DataTable
            label="Notices"
            columns={columns}
            rows={notices}
            keyOf={({ id }) => id}
            empty={{ title: "No notices", hint: "Messages that stay unread, expire or die are reported here." }}
          />
        )}
      </Loaded>
    </Section>
  );
}

async function latestIn(box: Messagebox, topic: string, options: CallOptions): Promise<Message[]> {
  const now = await serverNow(box, options);
  let notices: Message[] = [];
  for (const minutes of lookBackMinutes) {
    const filter = { topics: [topic], startTime: timestampFromMs(now - minutes * 60_000) };
    notices = await readAll(
      (page) => box.mailbox.listMessages({ ...page, filter, includeBodies: true }, options),
      (page) => toFound(page).map(({ message }) => message),
    );
    if (notices.length >= shown) break;
  }
  return notices.slice(-shown).reverse();
}

/** A notice that a reader has acked has lost its body, and with it the count. */
function summaryOf(notice: Message): string {
  const count = notice.body ? notice.json<{ count?: number }>().count : undefined;
  const messages = count ? countOf(count, "message") : "Messages";
  const summaries: Record<string, string> = {
    "messagebox.unread": "Unread messages will expire",
    "messagebox.expired": `${messages} expired`,
    "messagebox.dead": `${messages} died`,
  };
  return summaries[notice.type] ?? notice.type;
}

/** A notice's ref is `topic:NAME` or `feed:NAME`. */
function mailboxIn(ref: string): { topic?: string; feed?: string } {
  const colon = ref.indexOf(":");
  return { [ref.slice(0, colon)]: ref.slice(colon + 1) };
}
