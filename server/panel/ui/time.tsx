import { type Timestamp, timestampDate } from "@bufbuild/protobuf/wkt";
import { useForceUpdate, useInterval } from "@mantine/hooks";
import type { ReactNode } from "react";
import { formatRelative } from "../format/durations.ts";
import { useSession } from "../session/session.ts";

const exactly = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** How long ago, by the server's clock. */
export function Ago({ time }: { time: Timestamp | Date | undefined }): ReactNode {
  const { clockOffsetMs } = useSession();
  useInterval(useForceUpdate(), 10_000, { autoInvoke: true });
  if (!time) return "Never";
  const date = toDate(time);
  return (
    <time dateTime={date.toISOString()} title={exactly.format(date)}>
      {formatRelative(date.getTime() - Date.now() - clockOffsetMs)}
    </time>
  );
}

export function ExactTime({ time }: { time: Timestamp | Date }): ReactNode {
  const date = toDate(time);
  return (
    <time dateTime={date.toISOString()} title={date.toISOString()}>
      {exactly.format(date)}
    </time>
  );
}

function toDate(time: Timestamp | Date): Date {
  return time instanceof Date ? time : timestampDate(time);
}
