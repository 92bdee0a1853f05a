import type { MailboxStats } from "@messagebox/sdk";
import type { ReactNode } from "react";
import { labelOf } from "../format/words.ts";
import { Count } from "../ui/badges.tsx";
import { type Column, DataTable } from "../ui/data-table.tsx";
import { type TrafficKind, trafficKinds } from "./traffic.ts";

export function TrafficTable({ stats: { lastHour, lastDay, lastMonth } }: { stats: MailboxStats }): ReactNode {
  const periods = { "Last hour": lastHour, "Last day": lastDay, "Last 30 days": lastMonth };
  const columns = Object.entries(periods).map(
    ([title, traffic]): Column<TrafficKind> => ({
      title,
      cell: (kind) => <Count count={traffic?.[kind] ?? 0} />,
      isNumeric: true,
    }),
  );
  return (
    <DataTable
      label="Traffic"
      columns={[{ title: "Messages", cell: labelOf }, ...columns]}
      rows={trafficKinds}
      keyOf={String}
    />
  );
}
