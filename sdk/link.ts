import type { DescMethod, Message } from "@bufbuild/protobuf";

/** Told while a reply takes long to come in, by a link that can tell. */
export interface Arrival {
  /** A reply is partly here, or after `afterMs` may be. `expect` gives the link the time for so many bytes. */
  begin(afterMs: number, expect?: (bytes: number) => void): void;
  end(): void;
}

export interface Pace {
  /** How long the server may stay silent, as the call has asked. */
  readonly waitMs?: number;
  readonly arrival?: Arrival;
}

export interface LinkCall extends Pace {
  readonly headers: Readonly<Record<string, string>>;
  readonly signal: AbortSignal | undefined;
  readonly timeoutMs?: number;
}

/** One protocol's way of making calls. Both methods fail with a `ConnectError` or a `MessageboxError`. */
export interface Link {
  unary(method: DescMethod, request: Message, call: LinkCall): Promise<Message>;
  stream(method: DescMethod, request: Message, call: LinkCall): AsyncIterable<Message>;
  close(): void;
}
