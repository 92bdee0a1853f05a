import type {
  DescMethod,
  DescMethodServerStreaming,
  DescMethodUnary,
  DescService,
  MessageInitShape,
  MessageShape,
} from "@bufbuild/protobuf";
import { invalid } from "../base/refusal.ts";
import type { Caller } from "../directory/account.ts";
import type { TraceContext } from "../mailbox/trace-context.ts";

export interface Call {
  readonly caller: Caller;
  /** Fires when the client leaves or the server drains, and once the reply has left. */
  readonly signal: AbortSignal;
  /** From its headers. */
  readonly trace: TraceContext | null;
  /** For a fault that fails one item of a batch, and so is not thrown. */
  logFault(fault: Error): void;
}

/** For Enroll, the one call without a key. */
export interface KeylessCall {
  /** The client's network address. */
  readonly address: string;
}

/** A service's handlers, written once and mounted on every transport. */
export type Handlers<Service extends DescService> = {
  [Name in keyof Service["method"]]: Service["method"][Name] extends DescMethodUnary<infer In, infer Out>
    ? (request: MessageShape<In>, call: Name extends "enroll" ? KeylessCall : Call) => Promise<MessageInitShape<Out>>
    : Service["method"][Name] extends DescMethodServerStreaming<infer In, infer Out>
      ? (request: MessageShape<In>, call: Call) => AsyncIterable<MessageInitShape<Out>>
      : never;
};

export function pathOf(method: DescMethod): string {
  return `/${method.parent.typeName}/${method.name}`;
}

export function given<Value>(field: string, value: Value | undefined): Value {
  if (value === undefined) throw invalid(`${field} must be given`);
  return value;
}

/** The reply of a call that has nothing to say. */
export function done(work: Promise<void>): Promise<Record<string, never>> {
  return work.then(() => ({}));
}
