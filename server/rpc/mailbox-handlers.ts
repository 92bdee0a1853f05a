import {
  AssignResponseSchema,
  CancelMessagesResponseSchema,
  DeleteMessagesResponseSchema,
  type MailboxService,
  ReleaseMessagesResponseSchema,
} from "../../sdk/gen/messagebox/v1/mailbox_service_pb.ts";
import { invalid } from "../base/refusal.ts";
import { deleteSelected, extendLifetimes, redriveMessages } from "../delivery/act-by-filter.ts";
import { assignMessages, cancelMessages, deleteMessages, releaseMessages } from "../delivery/act-by-id.ts";
import { getMessage, listMessages } from "../delivery/inspect.ts";
import { listOwners, overviewOf, statsOf } from "../delivery/overview.ts";
import type { Engine } from "../delivery/parts.ts";
import { type RollCall, rollCall } from "../delivery/roll-call.ts";
import { oversees } from "../directory/access.ts";
import { chooseMailboxes, namesNothing } from "../directory/mailbox-lookup.ts";
import { receipt } from "../mailbox/ids.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import { batchReply, itemsReply } from "./errors.ts";
import type { Handlers } from "./handlers.ts";
import { periods, states, toMessageInfo, toSelection, toWireOverview, toWireStats } from "./inspection-conversion.ts";
import { namedAfter, pageByName, pageOf, toMessagePage, toMessagePageToken } from "./paging.ts";
import { toLeaseMs, toLifetimeMs } from "./scalars.ts";

export function mailboxHandlers(engine: Engine): Handlers<typeof MailboxService> {
  return {
    async getMessage({ id }, { caller }) {
      return toMessageInfo(caller, await getMessage(engine, caller, id));
    },

    async listMessages(request, { caller }) {
      const options = { withBodies: request.includeBodies, ...toMessagePage(request) };
      const { messages, next } = await listMessages(engine, caller, toSelection(request.filter), options);
      return {
        messages: messages.map((message) => toMessageInfo(caller, message)),
        nextPageToken: toMessagePageToken(next),
      };
    },

    async listOwners(request, { caller }) {
      const { entries, nextPageToken } = await pageOf(
        request,
        (after, limit) => listOwners(engine, caller, request, { after, limit }),
        ({ owner, endpoint }) => [owner, endpoint],
      );
      const owners = entries.map(({ owner, endpoint, mailboxes }) => ({
        owner,
        endpoint,
        topics: namesOf(mailboxes, "topic"),
        feeds: namesOf(mailboxes, "feed"),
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
      if (request.filter) {
        if (request.ids.length > 0) throw invalid("give either ids or a filter");
        return {
          deleted: (await deleteSelected({ parts: engine, ...call }, toSelection(request.filter), request)).changed,
        };
      }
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
      const chosen = await chooseMailboxes(engine.directory, caller, request, oversees);
      // A topic and a feed may share a name. Unasked, the caller's own feed would only be in the way.
      const listed = chosen
        .filter(({ kind }) => kind === "topic" || !namesNothing(request))
        .map((mailbox) => ({ mailbox, name: `${mailbox.kind} ${mailbox.name}` }));
      const { entries, nextPageToken } = await pageByName(request, async (after, limit) =>
        namedAfter(listed, after, limit),
      );
      const stats = await statsOf(
        engine,
        caller,
        entries.map(({ mailbox }) => mailbox),
      );
      return { mailboxes: stats.map((each) => toWireStats(each, engine.clock.now())), nextPageToken };
    },

    async getOverview({ site, period }, { caller }) {
      const overview = await overviewOf(engine, caller, site, period ? periods.fromWire(period) : "lastHour");
      return toWireOverview(overview, engine.clock.now());
    },

    async rollCall(request, { caller }) {
      const query = { id: request.id, states: request.states.map(states.fromWire) };
      let counts: RollCall["counts"];
      const { entries, nextPageToken } = await pageOf(
        request,
        async ([after], limit) => {
          const roll = await rollCall(engine, caller, { ...query, after, limit });
          counts = roll.counts;
          return roll.recipients;
        },
        ({ id }) => [id],
      );
      return {
        ...counts,
        recipients: entries.map((each) => ({ ...each, state: states.toWire(each.state) })),
        nextPageToken,
      };
    },
  };
}

function namesOf(mailboxes: readonly Mailbox[], kind: Mailbox["kind"]): string[] {
  return mailboxes.flatMap((mailbox) => (mailbox.kind === kind ? mailbox.name : [])).sort();
}
