import { type DescMethod, type Message, toJson } from "@bufbuild/protobuf";
import { AdminService } from "../../sdk/gen/messagebox/v1/admin_service_pb.ts";
import { EndpointService } from "../../sdk/gen/messagebox/v1/endpoint_service_pb.ts";
import { MailboxService } from "../../sdk/gen/messagebox/v1/mailbox_service_pb.ts";
import { day } from "../base/clock.ts";
import { attempt } from "../base/refusal.ts";
import type { Basics } from "../delivery/basics.ts";
import type { Caller } from "../directory/account.ts";
import { newStamp } from "../mailbox/ids.ts";
import { limits } from "../mailbox/limits.ts";
import { insertAudit } from "../store/audit-queries.ts";
import { patchRow } from "../store/directory-queries.ts";
import { toRefusal } from "./errors.ts";

const keptMs = 366 * day;
const changes = ({ name }: DescMethod): boolean => !/^(Get|List|Check|RollCall)/.test(name);

// None of these requests holds a key or a message's body.
const topicCalls = new Set(AdminService.methods.filter((method) => changes(method) && method.name.endsWith("Topic")));
const adminCalls = new Set([
  ...[...AdminService.methods, ...MailboxService.methods].filter(changes),
  EndpointService.method.setSubscriptions,
]);

export function isAudited(method: DescMethod, { identity }: Caller): boolean {
  if (identity.kind === "admin") return adminCalls.has(method) || method === EndpointService.method.rotateOwnKey;
  return identity.manageTopics === true && topicCalls.has(method);
}

export interface AuditedCall {
  readonly caller: Caller;
  readonly method: DescMethod;
  readonly request: Message;
  readonly correlationId: string;
}

/** The record is stored before the change, so that no crash can leave a change without one. */
export async function audited<Reply>(
  { database, clock, log }: Basics,
  { caller: { identity, account }, method, request, correlationId }: AuditedCall,
  change: () => Promise<Reply>,
): Promise<Reply> {
  const now = clock.now();
  const _id = newStamp(now);
  const json = adminCalls.has(method)
    ? attempt(() => JSON.stringify(toJson(method.input, request), withoutUrlSecrets))
    : "";
  await insertAudit(database, {
    ...{ _id, account: account.id, site: identity.site, caller: identity.name, call: method.name, correlationId },
    request: json instanceof Error ? "" : json.slice(0, limits.auditCharacters).toWellFormed(),
    outcome: "",
    removeAt: new Date(now + keptMs),
  });
  let outcome = "OK";
  try {
    return await change();
  } catch (error) {
    outcome = toRefusal(error).reason;
    throw error;
  } finally {
    await patchRow(database.audit, _id, { outcome }).catch((err: unknown) =>
      log.warn({ err }, "an audit record lacks its outcome"),
    );
  }
}

/** A listener's URL may hold a password or a token. */
function withoutUrlSecrets(field: string, value: unknown): unknown {
  return field === "url" ? (URL.parse(String(value))?.origin ?? "") : value;
}
