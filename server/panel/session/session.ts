import { timestampMs } from "@bufbuild/protobuf/wkt";
import { connect, type Messagebox } from "@messagebox/sdk";
import { createContext, use } from "react";

export interface Session {
  readonly box: Messagebox;
  readonly account: string;
  readonly server: Awaited<ReturnType<Messagebox["admin"]["getSettings"]>>;
  /** How far the server's clock is ahead of this computer's. */
  readonly clockOffsetMs: number;
}

export const SessionContext = createContext<Session | undefined>(undefined);

/** Fails unless the key is an admin's or a site manager's. */
export async function openSession(key: string): Promise<Session> {
  const box = connect({ url: new URL(".", location.href).href, key, retryFor: "2s" });
  const [{ account }, server] = await Promise.all([box.admin.getAccount(), box.admin.getSettings()]);
  const clockOffsetMs = server.time ? timestampMs(server.time) - Date.now() : 0;
  return { box, account: account?.name ?? "", server, clockOffsetMs };
}

export function useSession(): Session {
  const session = use(SessionContext);
  if (!session) throw new Error("useSession needs a SessionGate above it");
  return session;
}
