import {
  AckResponseSchema,
  ExtendResponseSchema,
  type MessageService,
  type PollRequest,
  PostResponseSchema,
  ReleaseResponseSchema,
  type SubscribeRequest,
} from "../../sdk/gen/messagebox/v1/message_service_pb.ts";
import { second } from "../base/clock.ts";
import { invalid } from "../base/refusal.ts";
import type { Leased } from "../delivery/leased.ts";
import type { ReadOptions } from "../delivery/open-reader.ts";
import type { Engine } from "../delivery/parts.ts";
import { poll } from "../delivery/poll.ts";
import { post } from "../delivery/post.ts";
import { releaseReader } from "../delivery/release-leases.ts";
import { awaitOutcome, request, respond } from "../delivery/request.ts";
import { ackReceipts, settle } from "../delivery/settle.ts";
import { subscribe } from "../delivery/subscribe.ts";
import { checkUse } from "../directory/access.ts";
import { limits } from "../mailbox/limits.ts";
import { extend, release } from "../mailbox/receipt-rules.ts";
import { batchReply, itemsReply } from "./errors.ts";
import { given, type Handlers } from "./handlers.ts";
import { toContent, toDelivery, toNewMessage, toPostResult, toWireOutcome } from "./message-conversion.ts";
import { packDeliveries, receiptCounts, resultPacker, unpackMessages } from "./packing.ts";
import { toCount, toLeaseMs, toMs } from "./scalars.ts";

const defaults = {
  requestWaitMs: 30 * second,
  heartbeatMs: 30 * second,
  unackedMessages: 100,
  unackedBytes: 8 * 1024 * 1024,
} as const;

export function messageHandlers(engine: Engine): Handlers<typeof MessageService> {
  function toDeliveries(frame: readonly Leased[], { packed }: PollRequest | SubscribeRequest) {
    const now = engine.clock.now();
    return { deliveries: packed ? packDeliveries(frame, now) : frame.map((leased) => toDelivery(leased, now)) };
  }

  return {
    async post({ messages, key, packed }, call) {
      const results = await post(engine, call.caller, unpackMessages(messages, call.trace), key);
      return batchReply(PostResponseSchema, results, call, packed ? resultPacker() : toPostResult, packed);
    },

    async poll(request, { caller, signal }) {
      const capacity = {
        messages: toCount("max_messages", request.maxMessages, "batchItems", 1),
        bytes: limits.replyBytes,
      };
      const waitMs = toMs("wait", request.wait, "waitMs") ?? 0;
      const hasNews = request.feed && (await engine.losses.hasUntold(caller));
      const frame = await poll(
        engine,
        caller,
        { ...toReadOptions(request), capacity, acksItself: request.clientAcksOnRead, waitMs: hasNews ? 0 : waitMs },
        signal,
      );
      return { ...toDeliveries(frame, request), expiredWhileAway: hasNews ? await engine.losses.tell(caller) : 0 };
    },

    async *subscribe(request, { caller, signal }) {
      const capacity = {
        messages: toCount(
          "max_unacked_messages",
          request.maxUnackedMessages,
          "unackedMessages",
          defaults.unackedMessages,
        ),
        bytes: toCount("max_unacked_bytes", request.maxUnackedBytes, "unackedBytes", defaults.unackedBytes),
      };
      const heartbeatMs = toMs("heartbeat", request.heartbeat, "waitMs", limits.minHeartbeatMs) ?? defaults.heartbeatMs;
      const frames = subscribe(
        engine,
        caller,
        { ...toReadOptions(request), capacity, acksItself: request.clientAcksOnRead, heartbeatMs },
        signal,
      );
      let hasNews = request.feed && (await engine.losses.hasUntold(caller));
      for await (const frame of frames) {
        yield { ...toDeliveries(frame, request), expiredWhileAway: hasNews ? await engine.losses.tell(caller) : 0 };
        hasNews = false;
      }
    },

    async ack(request, call) {
      const results = await ackReceipts(engine, call.caller, request.receipts, receiptCounts(request));
      return itemsReply(AckResponseSchema, results, call, request.alike.length > 0);
    },

    async release({ receipts, error, delay, reject, reader }, call) {
      if (reader) {
        if (receipts.length > 0 || error || delay || reject) throw invalid("give either a reader or receipts");
        await releaseReader(engine, call.caller, reader);
        return {};
      }
      const options = { error, reject, delayMs: toMs("delay", delay, "delayMs") };
      return itemsReply(
        ReleaseResponseSchema,
        await settle(engine, call.caller, receipts, (proof) => release(proof, options)),
        call,
      );
    },

    async extend({ receipts, lease }, call) {
      const leaseMs = toLeaseMs(lease);
      return itemsReply(
        ExtendResponseSchema,
        await settle(engine, call.caller, receipts, (proof, mailbox) => {
          checkUse(call.caller.identity, mailbox, "read");
          return extend(proof, leaseMs);
        }),
        call,
      );
    },

    async request({ message: sent, wait }, { caller, signal, trace }) {
      const message = given("message", sent);
      if (message.alike.length > 0) throw invalid("a request cannot have others alike");
      const waitMs = toMs("wait", wait, "waitMs") ?? defaults.requestWaitMs;
      if (waitMs === 0 && !message.lifetime) throw invalid("a request that does not wait needs a lifetime");
      const asked = {
        ...toNewMessage(message, trace),
        isRequest: true,
        ...(!message.lifetime && { lifetimeMs: waitMs }),
      };
      return toWireOutcome(await request(engine, caller, asked, waitMs, signal));
    },

    async respond({ receipt, answer }, { caller }) {
      if (!answer.case) throw invalid("give a response or a refusal");
      const reply = answer.case === "refusal" ? { refusal: answer.value } : { response: toContent(answer.value) };
      await respond(engine, caller, receipt, reply);
      return {};
    },

    async getResponse({ id, wait }, { caller, signal }) {
      const timing = { startedAt: engine.clock.now(), waitMs: toMs("wait", wait, "waitMs") ?? 0 };
      return toWireOutcome(await awaitOutcome(engine, caller, id, timing, signal));
    },
  };
}

function toReadOptions({
  topics,
  feed,
  reader,
  owner,
  resume,
  hold,
  lease,
}: PollRequest | SubscribeRequest): Omit<ReadOptions, "capacity" | "acksItself"> {
  if (hold && lease) throw invalid("give either hold or lease");
  return { topics, feed, reader, owner, resume, leaseMs: hold ? Infinity : toLeaseMs(lease) };
}
