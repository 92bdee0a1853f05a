import { SegmentedControl, Skeleton } from "@mantine/core";
import { Period } from "@messagebox/sdk";
import { keepPreviousData } from "@tanstack/react-query";
import { lazy, type ReactNode, Suspense, useState } from "react";
import { useRead } from "../data/use-read.ts";
import { BacklogTiles } from "../mailboxes/backlog-tiles.tsx";
import { useSession } from "../session/session.ts";
import { useSite } from "../session/use-site.ts";
import { Loaded } from "../ui/loaded.tsx";
import { Page } from "../ui/page.tsx";
import { BusiestTopics } from "./busiest-topics.tsx";
import { Notices } from "./notices.tsx";

/** The chart library is large, and no other page needs it. */
const TrafficCharts = lazy(() => import("./traffic-charts.tsx"));

const periods = [
  { value: Period.LAST_HOUR, label: "Hour" },
  { value: Period.LAST_DAY, label: "Day" },
  { value: Period.LAST_MONTH, label: "Month" },
];

export function OverviewPage(): ReactNode {
  const { account } = useSession();
  const [site] = useSite();
  const [period, setPeriod] = useState(Period.LAST_HOUR);
  const query = useRead(
    ["overview", site, period],
    async (box, options) => ({ ...(await box.mailbox.getOverview({ site, period }, options)), period }),
    { placeholderData: keepPreviousData },
  );
  return (
    <Page
      title="Overview"
      about={`The topics and feeds of ${site ? `the site ${site}` : `the account ${account}`}.`}
      actions={
        <SegmentedControl aria-label="Period of the charts" data={periods} value={period} onChange={setPeriod} />
      }
    >
      <Loaded query={query}>
        {(overview) => (
          <>
            <BacklogTiles backlog={overview} />
            <Suspense fallback={<Skeleton h={320} />}>
              <TrafficCharts buckets={overview.traffic} period={overview.period} />
            </Suspense>
          </>
        )}
      </Loaded>
      <div className="halves">
        <BusiestTopics site={site} />
        <Notices site={site} />
      </div>
    </Page>
  );
}
