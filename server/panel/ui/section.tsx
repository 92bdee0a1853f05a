import { Group, Paper, Stack, Title } from "@mantine/core";
import type { ReactNode } from "react";

export function Section({
  title,
  actions,
  children,
}: {
  title: string;
  actions?: ReactNode;
  children: ReactNode;
}): ReactNode {
  return (
    <Paper component="section" aria-label={title} p="md">
      <Stack gap="sm">
        <Group justify="space-between" mih={30}>
          <Title order={2}>{title}</Title>
          <Group gap="xs" fz="sm">
            {actions}
          </Group>
        </Group>
        {children}
      </Stack>
    </Paper>
  );
}
