import { Burger, Drawer } from "@mantine/core";
import { useDidUpdate, useDisclosure } from "@mantine/hooks";
import { ModalsProvider } from "@mantine/modals";
import { type ReactNode, useRef } from "react";
import { Outlet, useLocation } from "react-router";
import { Brand } from "../ui/brand.tsx";
import { Navigation } from "./navigation.tsx";

export function Shell(): ReactNode {
  const [isMenuOpen, menu] = useDisclosure();
  const main = useRef<HTMLElement>(null);
  const { pathname } = useLocation();

  // As after loading a page, the keyboard and screen readers start at the top of the new one.
  useDidUpdate(() => {
    scrollTo(0, 0);
    if (!document.activeElement?.closest("[role=dialog]")) main.current?.focus({ preventScroll: true });
  }, [pathname]);

  return (
    <ModalsProvider>
      <div className="shell">
        <header className="top-bar">
          <Burger aria-label="Menu" size="sm" opened={isMenuOpen} onClick={menu.open} />
          <Brand />
        </header>
        <aside className="sidebar">
          <Navigation />
        </aside>
        <Drawer
          opened={isMenuOpen}
          onClose={menu.close}
          size={280}
          withCloseButton={false}
          styles={{ body: { height: "100%" } }}
        >
          <Navigation onLeave={menu.close} />
        </Drawer>
        <main ref={main} tabIndex={-1}>
          <Outlet />
        </main>
      </div>
    </ModalsProvider>
  );
}
