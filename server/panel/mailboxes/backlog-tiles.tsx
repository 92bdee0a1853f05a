import type { ReactNode } from "react";
import { formatAge } from "../format/durations.ts";
import { countOf, formatCount } from "../format/words.ts";
import { pathTo } from "../ui/links.tsx";
import { Tile } from "../ui/tile.tsx";
import type { Backlog } from "./backlog-columns.tsx";
import type { Mailbox } from "./mailbox.ts";

/** Each count leads to its messages. */
export function BacklogTiles({ backlog, mailbox }: { backlog: Backlog; mailbox?: Mailbox }): ReactNode {
  const { ready, leased, delayed, dead, oldestAge, heldGroups } = backlog;
  const listOf = (state: string): string => pathTo("messages", { ...mailbox, state });
  return (
    <div className="tiles">
      <Tile label="Ready" value={formatCount(ready)} note="Waiting for a reader" to={listOf("READY")} />
      <Tile label="Leased" value={formatCount(leased)} note="Held by a reader" to={listOf("LEASED")} />
      <Tile label="Delayed" value={formatCount(delayed)} note="For later, or backing off" to={listOf("DELAYED")} />
      <Tile
        label="Dead letters"
        value={formatCount(dead)}
        note={heldGroups > 0 ? `Holding up ${countOf(heldGroups, "group")}` : "Kept for redrive"}
        isAlarming={dead > 0}
        to={listOf("DEAD")}
      />
      <Tile label="Oldest message" value={formatAge(oldestAge)} note="Ready or leased" />
    </div>
  );
}
