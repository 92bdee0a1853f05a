import { quote } from "../base/refusal.ts";
import type { IdentityRecord, Party, RouteRecord } from "../store/directory-records.ts";
import type { Account, Caller } from "./account.ts";

/** Says whether the caller may send a message of this type to an endpoint. Make one for each type, and ask it often. */
export function routesFrom({ identity: sender, account }: Caller, type: string): (receiver: IdentityRecord) => boolean {
  const receivers = new Set(routesOpenTo(sender, account, type).map((route) => keyOf(route.receiver)));
  return (receiver) =>
    receiver._id !== sender._id &&
    isWithinProfiles(sender, receiver) &&
    partiesOf(receiver).some((party) => receivers.has(party));
}

export interface RouteCheck {
  readonly allowed: boolean;
  readonly explanation: string;
  readonly routes: RouteRecord[];
}

export function explainRoute(
  { identity: sender, account }: Caller,
  receiver: IdentityRecord,
  type: string,
): RouteCheck {
  const allowed = routesFrom({ identity: sender, account }, type)(receiver);
  const routes = routesOpenTo(sender, account, type).filter((route) =>
    partiesOf(receiver).includes(keyOf(route.receiver)),
  );
  const [from, to] = [quote(sender.name), quote(receiver.name)];
  const what = type ? `type ${quote(type)}` : "a message without a type";
  let explanation = `No route lets ${from} send ${what} to ${to}.`;
  if (allowed) explanation = `The route ${quote(routes[0]?.name ?? "")} lets ${from} send ${what} to ${to}.`;
  else if (receiver._id === sender._id) explanation = "An endpoint's own feed never gets what it sends.";
  else if (!isWithinProfiles(sender, receiver)) {
    explanation = `${from} and ${to} are in different sites, and no route can widen a one-site back-end's profile.`;
  }
  return { allowed, explanation, routes };
}

function routesOpenTo(sender: IdentityRecord, account: Account, type: string): RouteRecord[] {
  const isSender = new Set(partiesOf(sender));
  return account
    .routes()
    .filter((route) => isSender.has(keyOf(route.sender)) && (route.type === "" || route.type === type));
}

/** Routes never widen a profile: a one-site back-end exchanges nothing with another site. */
function isWithinProfiles(a: IdentityRecord, b: IdentityRecord): boolean {
  return (a.kind === "device" && b.kind === "device") || a.site === "" || b.site === "" || a.site === b.site;
}

/** An admin sends as a back-end does. */
function partiesOf({ _id, site, kind }: IdentityRecord): string[] {
  return [
    keyOf({ by: "kind", value: kind === "admin" ? "backend" : kind }),
    keyOf({ by: "site", value: site }),
    keyOf({ by: "endpoint", value: _id }),
  ];
}

function keyOf({ by, value }: Pick<Party, "by" | "value">): string {
  return `${by}:${value}`;
}
