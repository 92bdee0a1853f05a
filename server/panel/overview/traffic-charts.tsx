import { type Timestamp, timestampDate } from "@bufbuild/protobuf/wkt";
import { AreaChart, BarChart } from "@mantine/charts";
import { ColorSwatch, Group, Text } from "@mantine/core";
import { Period } from "@messagebox/sdk";
import type { ReactNode } from "react";
import { formatCount, labelOf } from "../format/words.ts";
import { type Traffic, type TrafficKind, trafficKinds } from "../mailboxes/traffic.ts";
import { Section } from "../ui/section.tsx";

interface TrafficChartsProps {
  buckets: readonly { startTime?: Timestamp; traffic?: Traffic }[];
  period: Period;
}

type Colors = Partial<Record<TrafficKind, string>>;

const flow: Colors = { posted: "indigo", delivered: "gray", acked: "teal" };
const trouble: Colors = { failed: "yellow", died: "red", expired: "grape" };

const timeOfDay = new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit" });
/** The server's days are those of UTC. */
const dayOfYear = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone: "UTC" });
const compact = new Intl.NumberFormat("en", { notation: "compact" });

/** Room for the outermost labels. */
const margin = { top: 8, right: 16 };

const steps: Partial<Record<Period, string>> = {
  [Period.LAST_HOUR]: "minute",
  [Period.LAST_DAY]: "hour",
  [Period.LAST_MONTH]: "day",
};

export default function TrafficCharts({ buckets, period }: TrafficChartsProps): ReactNode {
  const timeFormat = period === Period.LAST_MONTH ? dayOfYear : timeOfDay;
  const data = buckets.map(({ startTime, traffic }) => ({
    time: startTime && timeFormat.format(timestampDate(startTime)),
    ...Object.fromEntries(trafficKinds.map((kind) => [kind, Number(traffic?.[kind] ?? 0)])),
  }));
  const chart = {
    h: 210,
    data,
    dataKey: "time",
    valueFormatter: formatCount,
    xAxisProps: { minTickGap: 40, interval: "equidistantPreserveStart" as const },
    yAxisProps: {
      allowDecimals: false,
      width: 40,
      tickFormatter: (count: number) => compact.format(count),
    },
  };
  return (
    <div className="halves">
      <Section title={`Traffic by the ${steps[period]}`}>
        <AreaChart {...chart} series={seriesOf(flow)} curveType="linear" withDots={false} areaChartProps={{ margin }} />
        <Totals buckets={buckets} colors={flow} />
      </Section>
      <Section title={`Trouble by the ${steps[period]}`}>
        <BarChart {...chart} series={seriesOf(trouble)} type="stacked" barChartProps={{ margin }} />
        <Totals buckets={buckets} colors={trouble} />
      </Section>
    </div>
  );
}

function seriesOf(colors: Colors): { name: TrafficKind; label: string; color: string }[] {
  return trafficKinds
    .filter((name) => name in colors)
    .map((name) => ({ name, label: labelOf(name), color: `var(--mantine-color-${colors[name]}-6)` }));
}

/** The legend, which also gives the chart's figures to those who cannot see it. */
function Totals({ buckets, colors }: Pick<TrafficChartsProps, "buckets"> & { colors: Colors }): ReactNode {
  return (
    <Group justify="center" gap="lg">
      {seriesOf(colors).map(({ name, label, color }) => (
        <Group key={name} gap={6}>
          <ColorSwatch color={color} size={10} withShadow={false} />
          <Text size="sm">
            {label} <b>{formatCount(buckets.reduce((sum, { traffic }) => sum + (traffic?.[name] ?? 0n), 0n))}</b>
          </Text>
        </Group>
      ))}
    </Group>
  );
}
