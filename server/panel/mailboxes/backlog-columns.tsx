import type { MailboxStats } from "@messagebox/sdk";
import { formatAge } from "../format/durations.ts";
import { Count } from "../ui/badges.tsx";
import type { Column } from "../ui/data-table.tsx";

export type Backlog = Pick<MailboxStats, "delayed" | "ready" | "leased" | "dead" | "oldestAge" | "heldGroups">;

export function waitingIn({ delayed, ready, leased }: Backlog): number {
  return delayed + ready + leased;
}

export function backlogColumns<Row>(backlogOf: (row: Row) => Backlog | undefined): Column<Row>[] {
  const waitingOf = (backlog: Backlog | undefined): number | undefined => backlog && waitingIn(backlog);
  return [
    { title: "Waiting", cell: (row) => <Count count={waitingOf(backlogOf(row))} />, isNumeric: true },
    { title: "Dead", cell: (row) => <Count count={backlogOf(row)?.dead} isAlarming />, isNumeric: true },
    { title: "Oldest", cell: (row) => formatAge(backlogOf(row)?.oldestAge), isNumeric: true, isMinor: true },
  ];
}
