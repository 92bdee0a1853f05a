import { Delivery } from "./delivery.ts";
import type { GetMessageResponse } from "./gen/messagebox/v1/mailbox_service_pb.ts";
import type { Receipts } from "./receipts.ts";

/** A message and where it stands. If the caller holds it, its `message` can be acked or released. */
export type MessageInfo = Omit<GetMessageResponse, "message" | `$${string}`> & { message: Delivery };

export function toMessageInfo(receipts: Receipts, { $typeName, $unknown, ...info }: GetMessageResponse): MessageInfo {
  const { message, receipt, deliveries: attempt } = info;
  return { ...info, message: new Delivery(receipts, { message, receipt, attempt }) };
}
