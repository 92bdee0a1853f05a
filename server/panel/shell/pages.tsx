import { type ReactNode, useState } from "react";
import { createHashRouter, type RouteObject, RouterProvider, useRouteError } from "react-router";
import { EndpointPage } from "../endpoints/endpoint-page.tsx";
import { BackendsPage, DevicesPage } from "../endpoints/endpoints-page.tsx";
import { ListenersPage } from "../listeners/listeners-page.tsx";
import { MessagePage } from "../messages/message-page.tsx";
import { MessagesPage } from "../messages/messages-page.tsx";
import { OverviewPage } from "../overview/overview-page.tsx";
import { RoutesPage } from "../routes/routes-page.tsx";
import { SettingsPage } from "../settings/settings-page.tsx";
import { TopicPage } from "../topics/topic-page.tsx";
import { TopicsPage } from "../topics/topics-page.tsx";
import { Empty } from "../ui/empty.tsx";
import { ErrorAlert } from "../ui/error-alert.tsx";
import { type PagePath, pagePaths } from "./page-paths.ts";
import { Shell } from "./shell.tsx";

const components: Record<PagePath, () => ReactNode> = {
  "": OverviewPage,
  topics: TopicsPage,
  topic: TopicPage,
  messages: MessagesPage,
  message: MessagePage,
  devices: DevicesPage,
  "back-ends": BackendsPage,
  endpoint: EndpointPage,
  routes: RoutesPage,
  listeners: ListenersPage,
  settings: SettingsPage,
};

const pages: RouteObject[] = [
  ...pagePaths.map((path) => ({ path: `/${path}`, Component: components[path] })),
  { path: "*", element: <Empty title="No such page" hint="Choose one from the menu." /> },
];

/** The page is in the address's fragment, so the server has only files to serve, and never logs a name or an id. */
export function Pages(): ReactNode {
  const [router] = useState(() =>
    createHashRouter([{ Component: Shell, children: [{ ErrorBoundary: PageFault, children: pages }] }]),
  );
  return <RouterProvider router={router} />;
}

function PageFault(): ReactNode {
  const error = new Error(`this page could not be shown: ${useRouteError()}`);
  return <ErrorAlert error={error} onRetry={() => location.reload()} />;
}
