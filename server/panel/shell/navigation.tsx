import {
  ActionIcon,
  Group,
  NavLink,
  Select,
  Stack,
  Text,
  Tooltip,
  useComputedColorScheme,
  useMantineColorScheme,
} from "@mantine/core";
import {
  Gauge,
  Inbox,
  Lock,
  LogOut,
  Mail,
  Moon,
  Route,
  Server,
  Settings,
  Smartphone,
  Sun,
  Webhook,
} from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { NavLink as RouterLink, useLocation } from "react-router";
import { useSites } from "../data/directory.ts";
import { useSession } from "../session/session.ts";
import { signOut } from "../session/stored-key.ts";
import { useSite } from "../session/use-site.ts";
import { Brand } from "../ui/brand.tsx";

const entries = [
  { label: "Overview", to: "/", Icon: Gauge },
  { label: "Topics", to: "/topics", detail: "/topic", Icon: Inbox },
  { label: "Messages", to: "/messages", detail: "/message", Icon: Mail },
  { label: "Devices", to: "/devices", Icon: Smartphone },
  { label: "Back-ends", to: "/back-ends", Icon: Server },
  { label: "Routes", to: "/routes", Icon: Route },
  { label: "Listeners", to: "/listeners", Icon: Webhook },
  { label: "Settings", to: "/settings", Icon: Settings },
];

/** No site has this name. */
const wholeAccount = "*";

export function Navigation({ onLeave }: { onLeave?: () => void }): ReactNode {
  const { account, server } = useSession();
  const { pathname } = useLocation();
  return (
    <Stack h="100%">
      <Brand />
      <SitePicker />
      <Stack component="nav" aria-label="Pages" gap={2} flex={1}>
        {entries.map(({ label, to, detail, Icon }) => (
          <NavLink
            key={to}
            component={RouterLink}
            to={to}
            active={pathname === detail}
            label={label}
            leftSection={<Icon size={18} />}
            onClick={onLeave}
          />
        ))}
      </Stack>
      <Group gap={6} wrap="nowrap">
        <Stack gap={0} flex={1} miw={0}>
          <Text size="sm" fw={600} truncate>
            {server.caller}
          </Text>
          <Text size="xs" c="dimmed" truncate>
            {server.site ? "Site manager" : "Admin"} · {account}
          </Text>
        </Stack>
        <ColorSchemeButton />
        <IconButton label="Sign out" onClick={signOut} icon={<LogOut size={16} />} />
      </Group>
    </Stack>
  );
}

function SitePicker(): ReactNode {
  const { server } = useSession();
  const [site, choose] = useSite();
  const names = useSites().data?.map(({ name }) => name);
  const isDeleted = site !== "" && names?.includes(site) === false;
  useEffect(() => {
    if (isDeleted) choose("");
  }, [isDeleted, choose]);

  return (
    <Select
      aria-label="Site in view"
      data={[{ value: wholeAccount, label: "Whole account" }, ...(names ?? [])]}
      value={site || wholeAccount}
      onChange={(value) => choose(value === wholeAccount ? "" : (value ?? ""))}
      onFocus={(event) => event.target.select()}
      readOnly={server.site !== ""}
      rightSection={server.site ? <Lock size={14} /> : undefined}
      allowDeselect={false}
      limit={50}
      searchable
    />
  );
}

function ColorSchemeButton(): ReactNode {
  // Holding transitions back would take a <style> element.
  const { setColorScheme } = useMantineColorScheme({ keepTransitions: true });
  const other = useComputedColorScheme() === "dark" ? "light" : "dark";
  const Icon = other === "dark" ? Moon : Sun;
  return <IconButton label={`Switch to ${other}`} onClick={() => setColorScheme(other)} icon={<Icon size={16} />} />;
}

function IconButton({ label, icon, onClick }: { label: string; icon: ReactNode; onClick: () => void }): ReactNode {
  return (
    <Tooltip label={label}>
      <ActionIcon aria-label={label} variant="default" size="lg" onClick={onClick}>
        {icon}
      </ActionIcon>
    </Tooltip>
  );
}
