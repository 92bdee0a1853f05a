import { randomId } from "../base/random-id.ts";
import { checkLabel, checkLimit } from "../mailbox/limits.ts";
import { deleteRow } from "../store/directory-queries.ts";
import type { EndpointKind, Party, RouteRecord } from "../store/directory-records.ts";
import { checkAdmin } from "./access.ts";
import type { Caller } from "./account.ts";
import type { Directory } from "./directory.ts";
import { getIdentity } from "./identities.ts";
import { checkName } from "./names.ts";
import { createRecord, getManaged, newRecord, subjectOf } from "./records.ts";
import { explainRoute, type RouteCheck } from "./routing.ts";
import { getSite } from "./sites.ts";

export type NamedParty = Omit<Party, "value">;

export interface RouteDefinition {
  readonly name: string;
  readonly sender: NamedParty;
  readonly type: string;
  readonly receiver: NamedParty;
}

const defaultRoutes: Record<string, [EndpointKind, EndpointKind]> = {
  "back-ends to devices": ["backend", "device"],
  "devices to back-ends": ["device", "backend"],
  "between back-ends": ["backend", "backend"],
};

/** For an account that has no key yet, and so is in no server's cache. */
export async function createDefaultRoutes(directory: Directory, accountId: string): Promise<void> {
  const party = (kind: EndpointKind): Party => ({ by: "kind", value: kind, name: kind });
  for (const [name, [sender, receiver]] of Object.entries(defaultRoutes)) {
    const route = {
      ...newRecord(directory, accountId, "", name),
      sender: party(sender),
      type: "",
      receiver: party(receiver),
    };
    await createRecord(directory.database.routes, "route", route);
  }
}

export async function createRoute(
  directory: Directory,
  caller: Caller,
  definition: RouteDefinition,
): Promise<RouteRecord> {
  const { identity, account } = caller;
  checkAdmin(identity, identity.site);
  checkLabel("type", definition.type);
  const [sender, senderSite] = await findParty(directory, caller, definition.sender);
  const [receiver, receiverSite] = await findParty(directory, caller, definition.receiver);
  const site = senderSite === receiverSite ? senderSite : "";
  checkAdmin(identity, site);
  checkLimit("routes", account.routes().length + 1, "routesPerAccount");
  const name = checkName("the route's name", definition.name || randomId());
  const route = { ...newRecord(directory, account.id, site, name), sender, type: definition.type, receiver };
  return directory.change(subjectOf("route", route), () => createRecord(directory.database.routes, "route", route));
}

export async function deleteRoute(directory: Directory, caller: Caller, name: string): Promise<void> {
  await remove(directory, await getManaged(directory.database.routes, "route", caller, name));
}

export async function checkRoute(
  directory: Directory,
  caller: Caller,
  question: { sender: string; receiver: string; type: string },
): Promise<RouteCheck> {
  checkLabel("type", question.type);
  const sender = await getIdentity(directory, caller, "endpoint", question.sender);
  const receiver = await getIdentity(directory, caller, "endpoint", question.receiver);
  await directory.cache.catchUp();
  return explainRoute({ identity: sender, account: caller.account }, receiver, question.type);
}

export async function deleteRoutesOf(directory: Directory, accountId: string, endpointId: string): Promise<void> {
  const routes = (await directory.cache.account(accountId))?.routes() ?? [];
  const isNamed = ({ by, value }: Party): boolean => by === "endpoint" && value === endpointId;
  for (const route of routes) if (isNamed(route.sender) || isNamed(route.receiver)) await remove(directory, route);
}

function remove(directory: Directory, route: RouteRecord): Promise<void> {
  return directory.change(subjectOf("route", route), () => deleteRow(directory.database.routes, route._id));
}

/** Also gives the site within which the party lies, if there is one. */
async function findParty(directory: Directory, caller: Caller, { by, name }: NamedParty): Promise<[Party, string]> {
  if (by === "kind") return [{ by, value: name, name }, ""];
  if (by === "endpoint") {
    const endpoint = await getIdentity(directory, caller, "endpoint", name);
    return [{ by, value: endpoint._id, name: endpoint.name }, endpoint.site];
  }
  const site = checkName("the site's name", name);
  checkAdmin(caller.identity, site);
  await getSite(directory, caller.account.id, site);
  return [{ by, value: site, name: site }, site];
}
