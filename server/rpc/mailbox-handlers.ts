import {
  AssignResponseSchema,
  CancelMessagesResponseSchema,
  DeleteMessagesResponseSchema,
  type MailboxService,
  ReleaseMessagesResponseSchema,
} from "../../sdk/gen/messagebox/v1/mailbox_service_pb.ts";
import { invalid } from "../base/refusal.ts";
import { getMessage, listMessages } from "../delivery/inspect.ts";
import { extendLifetimes, redriveMessages } from "../delivery/operate.ts";
import { listOwners, statsOf } from "../delivery/overview.ts";
import { assignMessages, cancelMessages, deleteMessages, releaseMessages } from "../delivery/own.ts";
import type { Engine } from "../delivery/parts.ts";
import { chooseMailboxes } from "../delivery/scan.ts";
import { oversees } from "../directory/access.ts";
import { receipt } from "../mailbox/ids.ts";
import { batchReply, itemsReply } from "./errors.ts";
import type { Handlers } from "./handlers.ts";
import { toMessageInfo, toSelection, toWireStats } from "./inspection-conversion.ts";
import { fromPageToken, namedAfter, pageByName, pageOf, toPageSize, toPageToken } from "./paging.ts";
import { toLeaseMs, toLifetimeMs } from "./scalars.ts";

export function mailboxHandlers(engine: Engine): Handlers<typeof MailboxService> {
  return {
    async getMessage({ id }, { caller }) {
      return toMessageInfo(caller, await getMessage(engine, caller, id));
    },

    async listMessages(request, { caller }) {
      const [segmentId, index] = fromPageToken(request.pageToken);
      const after = segmentId ? { segmentId, index: Number(index) } : undefined;
      const options = { withBodies: request.includeBodies, pageSize: toPageSize(request), after };
      const { messages, next } = await listMessages(engine, caller, toSelection(request.filter), options);
      return {
        messages: messages.map((message) => toMessageInfo(caller, message)),
        nextPageToken: next && toPageToken(next.segmentId, String(next.index)),
      };
    },

    async listOwners(request, { caller }) {
      const { entries, nextPageToken } = await pageOf(
        request,
        (after, limit) => listOwners(engine, caller, request.topics, { after, limit }),
        ({ owner, endpoint }) => [owner, endpoint],
      );
      const owners = entries.map(({ owner, endpoint, mailboxes }) => ({
        owner,
        endpoint,
        topics: mailboxes.map(({ name }) => name).sort(),
      }));
      return { owners, nextPageToken };
    },

    async assign({ ids, owner, ownerEndpoint, lease }, call) {
      const outcomes = await assignMessages(engine, call.caller, ids, {
        owner,
        ownerEndpoint,
        leaseMs: toLeaseMs(lease) ?? Infinity,
      });
      return batchReply(AssignResponseSchema, outcomes, call, ({ run }, position) => ({
        receipt: run.lease?.endpointId === call.caller.identity._id ? receipt(ids[position] ?? "", run.lease.id) : "",
      }));
    },

    async releaseMessages(request, call) {
      return itemsReply(
        ReleaseMessagesResponseSchema,
        await releaseMessages(engine, call.caller, request.ids, request),
        call,
      );
    },

    async deleteMessages(request, call) {
      return itemsReply(
        DeleteMessagesResponseSchema,
        await deleteMessages(engine, call.caller, request.ids, request),
        call,
      );
    },

    async cancelMessages({ ids }, call) {
      return itemsReply(CancelMessagesResponseSchema, await cancelMessages(engine, call.caller, ids), call);
    },

    async redrive({ filter }, call) {
      const { changed, refused } = await redriveMessages({ parts: engine, ...call }, toSelection(filter));
      return { redriven: changed, withoutBody: refused };
    },

    async extendLifetime({ filter, lifetime }, call) {
      const lifetimeMs = toLifetimeMs(lifetime);
      if (!lifetimeMs) throw invalid("lifetime must be given");
      const { changed } = await extendLifetimes({ parts: engine, ...call }, toSelection(filter), lifetimeMs);
      return { extended: changed };
    },

    async getStats(request, { caller }) {
      const chosen = await chooseMailboxes(engine.directory, caller, request.topics, oversees);
      const { entries, nextPageToken } = await pageByName(request, async (after, limit) =>
        namedAfter(chosen, after, limit),
      );
      const stats = await statsOf(engine, caller, entries);
      return { mailboxes: stats.map((each) => toWireStats(each, engine.clock.now())), nextPageToken };
    },
  };
}
