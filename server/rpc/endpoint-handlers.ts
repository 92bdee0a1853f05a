import { ConfirmResponseSchema, type EndpointService } from "../../sdk/gen/messagebox/v1/endpoint_service_pb.ts";
import { MessageService } from "../../sdk/gen/messagebox/v1/message_service_pb.ts";
import { confirmMessages, fetchFeed } from "../delivery/feed.ts";
import type { Engine } from "../delivery/parts.ts";
import { Enrollment } from "../directory/enrollment.ts";
import { rotateOwnKey } from "../directory/key-changes.ts";
import { getSubscriptions, setSubscriptions } from "../directory/subscriptions.ts";
import { toWireEndpoint } from "./directory-conversion.ts";
import { itemsReply } from "./errors.ts";
import { type Handlers, pathOf } from "./handlers.ts";
import { toSelection } from "./inspection-conversion.ts";
import { toDelivery } from "./message-conversion.ts";
import { toMessagePage, toMessagePageToken } from "./paging.ts";

export function endpointHandlers(engine: Engine): Handlers<typeof EndpointService> {
  const { directory, presence } = engine;
  const enrollment = new Enrollment(directory);
  return {
    async enroll(request, { address }) {
      const { identity, account } = await enrollment.enroll(request, address);
      presence.see(identity._id, request.appVersion);
      const { post, subscribe } = MessageService.method;
      return { endpoint: toWireEndpoint(account, identity), inbox: pathOf(post), outbox: pathOf(subscribe) };
    },

    async rotateOwnKey({ key }, { caller }) {
      await rotateOwnKey(directory, caller, key);
      return {};
    },

    async setSubscriptions({ endpoint, subscriptions }, { caller }) {
      await setSubscriptions(directory, caller, endpoint, subscriptions);
      return {};
    },

    async getSubscriptions({ endpoint }, { caller }) {
      return { subscriptions: await getSubscriptions(directory, caller, endpoint) };
    },

    async fetch(request, { caller }) {
      const { leased, next } = await fetchFeed(engine, caller, toSelection(request.filter), toMessagePage(request));
      return {
        deliveries: leased.map((each) => toDelivery(each, engine.clock.now())),
        nextPageToken: toMessagePageToken(next),
      };
    },

    async confirm({ ids }, call) {
      return itemsReply(ConfirmResponseSchema, await confirmMessages(engine, call.caller, ids), call);
    },
  };
}
