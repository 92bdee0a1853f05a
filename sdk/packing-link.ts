import type { DescMethod, Message } from "@bufbuild/protobuf";
import {
  type AckRequest,
  MessageService,
  type PollRequest,
  type PollResponse,
  type PostRequest,
  type PostResponse,
  type SubscribeResponse,
} from "./gen/messagebox/v1/message_service_pb.ts";
import type { Link } from "./link.ts";
import { packMessages, packReceipts, unpackDeliveries, unpackResults } from "./packing.ts";

const { post, ack, poll, subscribe } = MessageService.method;

/** Packs what a link sends and unpacks what it gets, so that the rest of the client sees single messages. */
export function packing(link: Link): Link {
  return {
    unary: async (method, request, call) => unpack(method, await link.unary(method, pack(method, request), call)),
    async *stream(method, request, call) {
      for await (const frame of link.stream(method, pack(method, request), call)) yield unpack(method, frame);
    },
    close: () => link.close(),
  };
}

function pack(method: DescMethod, request: Message): Message {
  switch (method) {
    case post:
      return { ...request, messages: packMessages((request as PostRequest).messages), packed: true } as PostRequest;
    case ack:
      return { ...request, ...packReceipts((request as AckRequest).receipts) };
    case poll:
    case subscribe:
      return { ...request, packed: true } as PollRequest;
    default:
      return request;
  }
}

function unpack(method: DescMethod, reply: Message): Message {
  switch (method) {
    case post:
      return { ...reply, results: unpackResults((reply as PostResponse).results) } as PostResponse;
    case poll:
    case subscribe:
      return { ...reply, deliveries: unpackDeliveries((reply as SubscribeResponse).deliveries) } as PollResponse;
    default:
      return reply;
  }
}
