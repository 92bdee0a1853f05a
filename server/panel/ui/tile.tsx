import { Paper, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { Link } from "react-router";

interface TileProps {
  label: string;
  value: string;
  note?: string;
  isAlarming?: boolean;
  to?: string;
}

export function Tile({ label, value, note, isAlarming, to }: TileProps): ReactNode {
  return (
    <Paper className="tile" renderRoot={(props) => (to ? <Link to={to} {...props} /> : <div {...props} />)}>
      <Text size="sm" c="dimmed">
        {label}
      </Text>
      <Text fz="var(--tile-font-size)" fw={650} lh={1.3} c={isAlarming ? "red" : undefined}>
        {value}
      </Text>
      <Text size="xs" c="dimmed">
        {note}
      </Text>
    </Paper>
  );
}
