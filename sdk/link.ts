import type { DescMethod, Message } from "@bufbuild/protobuf";

export interface LinkCall {
  readonly headers: Readonly<Record<string, string>>;
  readonly signal: AbortSignal | undefined;
  readonly timeoutMs?: number;
}

/** One protocol's way of making calls. Both methods fail with a `ConnectError`. */
export interface Link {
  unary(method: DescMethod, request: Message, call: LinkCall): Promise<Message>;
  stream(method: DescMethod, request: Message, call: LinkCall): AsyncIterable<Message>;
  close(): void;
}
