import "@mantine/core/styles.css";
import "@mantine/charts/styles.css";
import "@mantine/notifications/styles.css";
import "./panel.css";
import { MantineProvider } from "@mantine/core";
import { Notifications } from "@mantine/notifications";
import { StrictMode } from "react";
import { createRoot } from "react-dom/client";
import { SessionGate } from "./session/session-gate.tsx";
import { acceptSignInLinks } from "./session/stored-key.ts";
import { Pages } from "./shell/pages.tsx";
import { theme } from "./theme.ts";

acceptSignInLinks();

createRoot(document.getElementById("root") as HTMLElement).render(
  <StrictMode>
    <MantineProvider theme={theme} defaultColorScheme="auto" withCssVariables={false} withGlobalClasses={false}>
      <Notifications />
      <SessionGate>
        <Pages />
      </SessionGate>
    </MantineProvider>
  </StrictMode>,
);
