import { Center, Loader } from "@mantine/core";
import { QueryClientProvider } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { createQueryClient } from "../data/query-client.ts";
import { hasReason } from "../data/reasons.ts";
import { openSession, type Session, SessionContext } from "./session.ts";
import { SignIn } from "./sign-in.tsx";
import { forgetKey, storedKey } from "./stored-key.ts";

type Entry = { state: "opening" } | { state: "out"; error?: Error } | { state: "in"; session: Session };

/** Shows its children while there is a key that works, and the sign-in form otherwise. */
export function SessionGate({ children }: { children: ReactNode }): ReactNode {
  const [entry, setEntry] = useState<Entry>({ state: storedKey() ? "opening" : "out" });
  const [queryClient] = useState(() => createQueryClient((error) => setEntry(refused(error))));

  useEffect(() => {
    const key = storedKey();
    if (!key) return;
    openSession(key).then(
      (session) => setEntry({ state: "in", session }),
      (error: Error) => setEntry(refused(error)),
    );
  }, []);

  if (entry.state === "opening") {
    return (
      <Center h="100dvh">
        <Loader aria-label="Signing in" />
      </Center>
    );
  }
  if (entry.state === "out") return <SignIn earlierError={entry.error} />;
  return (
    <SessionContext value={entry.session}>
      <QueryClientProvider client={queryClient}>{children}</QueryClientProvider>
    </SessionContext>
  );
}

/** An outage leaves the key in place, so that trying again needs no typing. */
function refused(error: Error): Entry {
  if (!hasReason(error, "UNAVAILABLE", "OVERLOADED")) forgetKey();
  return { state: "out", error };
}
