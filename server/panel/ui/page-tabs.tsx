import { Stack, Tabs } from "@mantine/core";
import type { ReactNode } from "react";
import { useParam } from "../data/use-param.ts";

/** Tabs by label. The chosen one is in the address, and the others read nothing. */
export function PageTabs({ tabs }: { tabs: Record<string, ReactNode> }): ReactNode {
  const [chosen, choose] = useParam("tab");
  const labels = Object.keys(tabs);
  const current = labels.find((label) => label === chosen) ?? labels[0] ?? "";
  return (
    <Tabs value={current} onChange={choose}>
      <Tabs.List mb="md">
        {labels.map((label) => (
          <Tabs.Tab key={label} value={label}>
            {label}
          </Tabs.Tab>
        ))}
      </Tabs.List>
      <Tabs.Panel key={current} value={current}>
        <Stack>{tabs[current]}</Stack>
      </Tabs.Panel>
    </Tabs>
  );
}
