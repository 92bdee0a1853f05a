import { Anchor, Group, Stack, Text, Title } from "@mantine/core";
import { useDocumentTitle } from "@mantine/hooks";
import type { ReactNode } from "react";
import { Link } from "react-router";

interface PageProps {
  title: string;
  /** Shown under the title. */
  about?: ReactNode;
  /** The list that the page belongs to. */
  parent?: { label: string; to: string };
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, about, parent, actions, children }: PageProps): ReactNode {
  useDocumentTitle(`${title} · Messagebox`);
  return (
    <Stack>
      <Group justify="space-between" align="flex-end">
        <Stack gap={4}>
          {parent && (
            <Anchor component={Link} to={parent.to} size="sm">
              ‹ {parent.label}
            </Anchor>
          )}
          <Title order={1}>{title}</Title>
          <Text component="div" size="sm" c="dimmed">
            {about}
          </Text>
        </Stack>
        <Group gap="xs">{actions}</Group>
      </Group>
      {children}
    </Stack>
  );
}
