import { readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Command } from "commander";
import { type ConnectOptions, connect, type Messagebox } from "../../sdk/node.ts";
import { badInput } from "./exit-code.ts";
import { flag } from "./flag.ts";

export interface ConnectionFlags {
  readonly url?: string;
  readonly tlsCa?: string;
  readonly dataDir: string;
}

export const demoKeys = ["admin", "backend", "device"] as const;
export type DemoKey = (typeof demoKeys)[number];

/** Where `messagebox dev` notes its addresses, beside `credentials.json`. */
export const addressesFile = "server.json";

export function withConnectionFlags(command: Command): Command {
  return command
    .addOption(flag("--url <url>", "a server's gRPC port, with its key in MESSAGEBOX_KEY (default: the dev server)"))
    .addOption(flag("--tls-ca <file>", "the PEM certificate of a private authority to trust"))
    .addOption(flag("--data-dir <folder>", "the dev server's folder").default(".messagebox"));
}

/** The key is a variable only, because other users of a machine can read a command line. */
export async function connectTo(
  { url, tlsCa, dataDir }: ConnectionFlags,
  demoKey: DemoKey,
  options: Pick<ConnectOptions, "retryFor"> = {},
): Promise<Messagebox> {
  const key = process.env.MESSAGEBOX_KEY;
  // The dev server's keys are never sent to another server.
  if (url && !key) throw badInput("Set MESSAGEBOX_KEY to a key for the server that --url names.");
  return connect({
    ...options,
    url: url || (await readDevFile(dataDir, addressesFile)).grpcUrl || "",
    key: key || (await readDevFile(dataDir, "credentials.json"))[demoKey] || "",
    tls: tlsCa ? { ca: await readFile(tlsCa) } : undefined,
  });
}

async function readDevFile(dataDir: string, name: string): Promise<Record<string, string>> {
  const text = await readFile(join(dataDir, name), "utf8").catch(() => {
    throw badInput(`There is no dev server in ${dataDir}. Run "messagebox dev", or give --url and MESSAGEBOX_KEY.`);
  });
  return JSON.parse(text);
}
