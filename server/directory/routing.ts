import type { IdentityRecord, Party } from "../store/directory-records.ts";
import type { Caller } from "./account.ts";

/** Says whether the caller may send a message of this type to an endpoint. Make one for each type, and ask it often. */
export function routesFrom({ identity: sender, account }: Caller, type: string): (receiver: IdentityRecord) => boolean {
  const isSender = new Set(partiesOf(sender));
  const receivers = new Set(
    account
      .routes()
      .filter((route) => isSender.has(keyOf(route.sender)) && (route.type === "" || route.type === type))
      .map((route) => keyOf(route.receiver)),
  );
  return (receiver) =>
    receiver._id !== sender._id &&
    isWithinProfiles(sender, receiver) &&
    partiesOf(receiver).some((party) => receivers.has(party));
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
