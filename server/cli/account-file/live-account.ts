import type { DescMethodUnary, JsonObject } from "@bufbuild/protobuf";
import pMap from "p-map";
import { AdminService, EndpointService, type Messagebox } from "../../../sdk/node.ts";
import { invoke, listEntries } from "../admin/invoke.ts";
import type { Contents, Entries } from "./sections.ts";

/** The account as the server has it, with the settings in force. */
export interface LiveAccount {
  /** Its `endpoints` and `subscriptions` are as many as a fleet has, and so are empty until they are read. */
  readonly contents: Contents;
  readonly adminKeys: Entries;
  /** The reply of GetSettings. */
  readonly server: JsonObject;
}

export const callsAtOnce = 8;

const { method } = AdminService;

export async function readLiveAccount(box: Messagebox): Promise<LiveAccount> {
  async function byName(list: DescMethodUnary): Promise<Entries> {
    const entries: Entries = new Map();
    for await (const entry of listEntries(box, list)) entries.set(String(entry.name), entry);
    return entries;
  }
  const { account } = await invoke(box, method.getAccount, {});
  const [server, sites, topics, routes, listeners, adminKeys] = await Promise.all([
    invoke(box, method.getSettings, {}),
    byName(method.listSites),
    byName(method.listTopics),
    byName(method.listRoutes),
    byName(method.listListeners),
    byName(method.listAdminKeys),
  ]);
  const own: Entries = new Map([["", account as JsonObject]]);
  const contents = { account: own, sites, endpoints: new Map(), topics, subscriptions: new Map(), routes, listeners };
  return { contents, adminKeys, server };
}

/** It takes a call for each endpoint, so only those that matter are asked. */
export async function readSubscriptions(
  box: Messagebox,
  { contents }: LiveAccount,
  names: Iterable<string>,
): Promise<void> {
  const read = async (endpoint: string) => ({
    endpoint,
    ...(await invoke(box, EndpointService.method.getSubscriptions, { endpoint })),
  });
  const known = [...names].filter((name) => contents.endpoints.has(name));
  for (const entry of await pMap(known, read, { concurrency: callsAtOnce })) {
    contents.subscriptions.set(entry.endpoint, entry);
  }
}
