import { Stack, Text, ThemeIcon } from "@mantine/core";
import { Inbox } from "lucide-react";
import type { ReactNode } from "react";

export interface EmptyProps {
  title: string;
  hint: string;
}

export function Empty({ title, hint }: EmptyProps): ReactNode {
  return (
    <Stack align="center" gap={4} py="xl" px="md" ta="center">
      <ThemeIcon variant="light" color="gray" size="xl" radius="xl" mb={4}>
        <Inbox size={20} />
      </ThemeIcon>
      <Text fw={600}>{title}</Text>
      <Text size="sm" c="dimmed" maw={440}>
        {hint}
      </Text>
    </Stack>
  );
}
