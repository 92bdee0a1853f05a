import { Group, Text } from "@mantine/core";
import type { ReactNode } from "react";
import icon from "../icon.svg";

export function Brand(): ReactNode {
  return (
    <Group gap="xs" wrap="nowrap">
      <img src={icon} alt="" width={28} height={28} />
      <Text fw={700} size="lg">
        Messagebox
      </Text>
    </Group>
  );
}
