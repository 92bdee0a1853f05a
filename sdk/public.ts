export type { Messagebox, PollOptions } from "./client.ts";
export { type Body, Content, Message } from "./content.ts";
export type { Delivery, ReleaseOptions } from "./delivery.ts";
export type { LinkState } from "./device/connection.ts";
export type { Device, SyncOptions } from "./device/device.ts";
export type { DeviceSubscribeOptions } from "./device/inbox.ts";
export { type DeviceOptions, openDevice } from "./device/open-device.ts";
export type { Queued } from "./device/outbox.ts";
export type { Parked } from "./device/parking.ts";
export type { DeviceStatus } from "./device/status.ts";
export type { DeviceStorage, Tenancy } from "./device/storage.ts";
export { type Duration, duration } from "./duration.ts";
export { type EnrollOptions, newKey } from "./enrollment.ts";
export { MessageboxError, type Reason, RequestError } from "./error.ts";
export { AdminService } from "./gen/messagebox/v1/admin_service_pb.ts";
export {
  type Account,
  AckMode,
  type AdminKey,
  Coalescing,
  Direction,
  type Endpoint,
  EndpointKind,
  type EnrollmentCode,
  KeyState,
  type MailboxSettings,
  Ordering,
  type Route,
  type Site,
  type Topic,
} from "./gen/messagebox/v1/directory_pb.ts";
export { EndpointService } from "./gen/messagebox/v1/endpoint_service_pb.ts";
export { ErrorReason } from "./gen/messagebox/v1/error_pb.ts";
export { type Listener, ListenerState } from "./gen/messagebox/v1/listener_pb.ts";
export {
  EventKind,
  MailboxService,
  type MailboxStats,
  MessageState,
  Period,
} from "./gen/messagebox/v1/mailbox_service_pb.ts";
export { MessageService, Outcome } from "./gen/messagebox/v1/message_service_pb.ts";
export type { MessageInfo } from "./message-info.ts";
export type { Destination, Posted, PostOptions } from "./new-message.ts";
export { paginate } from "./paginate.ts";
export type { Responder } from "./responder.ts";
export type { ConnectOptions } from "./rpc.ts";
export type { RequestOptions } from "./send-request.ts";
export type { ServiceClient } from "./service-client.ts";
export { feed, type Sources } from "./sources.ts";
export type { Handler, SubscribeOptions, Subscription } from "./subscription.ts";
