import type { ReactNode } from "react";
import { useSession } from "../session/session.ts";
import { Page } from "../ui/page.tsx";
import { PageTabs } from "../ui/page-tabs.tsx";
import { AccountDefaults } from "./account-defaults.tsx";
import { AdminKeys } from "./admin-keys.tsx";
import { ServerFacts } from "./server-facts.tsx";
import { Sites } from "./sites.tsx";

export function SettingsPage(): ReactNode {
  const { account, server } = useSession();
  return (
    <Page title="Settings" about={`The account ${account}, and the server that you are connected to.`}>
      <PageTabs
        tabs={{
          ...(!server.site && { Sites: <Sites /> }),
          "Admin keys": <AdminKeys />,
          Defaults: <AccountDefaults />,
          Server: <ServerFacts />,
        }}
      />
    </Page>
  );
}
