import type { DescMessage, DescMethodUnary, DescService, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { DurationSchema, type Duration as WireDuration } from "@bufbuild/protobuf/wkt";
import { type Duration, duration } from "./duration.ts";
import type { CallOptions, Rpc } from "./rpc.ts";

type WithPlainDurations<Value> = Value extends WireDuration
  ? Value | Duration
  : Value extends readonly unknown[] | Uint8Array
    ? Value
    : { [Field in keyof Value]: WithPlainDurations<Value[Field]> };

/** A service's calls as the protos define them, except that a duration may be written as anywhere in the SDK. */
export type ServiceClient<Service extends DescService> = {
  [Name in keyof Service["method"]]: Service["method"][Name] extends DescMethodUnary<infer In, infer Out>
    ? (request?: WithPlainDurations<MessageInitShape<In>>, options?: CallOptions) => Promise<MessageShape<Out>>
    : never;
};

type Fields = Record<string, unknown>;

/** Apart from `Rpc`, so that the device build, whose calls have no such fields, goes without it. */
export function serviceClient<Service extends DescService>(rpc: Rpc, service: Service): ServiceClient<Service> {
  const wireCalls = rpc.clientOf<DescService>(service) as Record<string, (...args: unknown[]) => unknown>;
  const calls = service.methods.map(({ localName, input }) => [
    localName,
    async (request?: Fields, options?: CallOptions) =>
      wireCalls[localName]?.(request && toWireDurations(input, request), options),
  ]);
  return Object.fromEntries(calls);
}

function toWireDurations(schema: DescMessage, given: Fields): Fields {
  const fields = { ...given };
  for (const { fieldKind, localName, message } of schema.fields) {
    const value = given[localName];
    if (fieldKind !== "message" || value === undefined || value === null) continue;
    if (typeof value === "object") fields[localName] = toWireDurations(message, value as Fields);
    else if (message.typeName === DurationSchema.typeName) fields[localName] = duration(value as Duration);
  }
  return fields;
}
