import { ActionIcon, Menu } from "@mantine/core";
import { Ellipsis } from "lucide-react";
import type { ReactNode } from "react";

export interface Action {
  readonly label: string;
  readonly run: () => void;
  readonly isDestructive?: boolean;
}

interface ActionMenuProps {
  /** What the actions are for. */
  subject: string;
  actions: readonly (Action | false)[];
  isInRow?: boolean;
}

export function ActionMenu({ subject, actions, isInRow }: ActionMenuProps): ReactNode {
  return (
    <Menu position="bottom-end" shadow="md">
      <Menu.Target>
        <ActionIcon
          aria-label={`Actions for ${subject}`}
          variant={isInRow ? "subtle" : "default"}
          color="gray"
          size={isInRow ? "md" : "input-sm"}
        >
          <Ellipsis size={18} />
        </ActionIcon>
      </Menu.Target>
      <Menu.Dropdown miw={180}>
        {actions
          .filter((action) => action !== false)
          .map(({ label, run, isDestructive }) => (
            <Menu.Item key={label} onClick={run} color={isDestructive ? "red" : undefined}>
              {label}
            </Menu.Item>
          ))}
      </Menu.Dropdown>
    </Menu>
  );
}
