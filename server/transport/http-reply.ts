import type { ServerResponse } from "node:http";
import type { ConnectError } from "@connectrpc/connect";
import { type Compression, compressedFlag } from "@connectrpc/connect/protocol";
import { codeToHttpStatus, contentTypeUnaryJson, errorToJsonBytes } from "@connectrpc/connect/protocol-connect";
import { toText } from "./grpc-web-text.ts";
import { type Envelope, envelopeHeadBytes, type Protocol } from "./http-protocols.ts";

/** Anything smaller gains too little. */
const minCompressedBytes = 1024;

/** Writes a call's messages and its outcome in the call's protocol. */
export class HttpReply {
  readonly #response: ServerResponse;
  readonly #protocol: Protocol;
  readonly #compression: Compression | null;
  #isEnding = false;

  constructor(response: ServerResponse, protocol: Protocol, compression: Compression | null) {
    this.#response = response;
    this.#protocol = protocol;
    this.#compression = compression;
    response.setHeader("content-type", protocol.replyType);
    if (compression && protocol.ending) response.setHeader(protocol.headers.encoding, compression.name);
  }

  /** One message of a stream. Resolves once it has left, and may never if the client has. */
  async send(message: Uint8Array): Promise<void> {
    const frame = this.#frame(await this.#pack(message));
    if (!this.#isEnding) await new Promise((resolve) => this.#response.write(frame, resolve));
  }

  /** `message` is a unary call's answer, which leaves in one write with the outcome. */
  async succeed(message?: Uint8Array): Promise<void> {
    const { ending } = this.#protocol;
    const packed = message ? [await this.#pack(message)] : [];
    if (ending) this.#end(Buffer.concat([...packed, ending(undefined)].map((envelope) => this.#frame(envelope))));
    else this.#endUnframed(packed[0] as Envelope);
  }

  async fail(failure: ConnectError): Promise<void> {
    const { ending } = this.#protocol;
    if (ending) return this.#end(this.#frame(ending(failure)));
    this.#response.statusCode = codeToHttpStatus(failure.code);
    this.#response.setHeader("content-type", contentTypeUnaryJson);
    for (const [name, value] of failure.metadata) this.#response.setHeader(name, value);
    this.#endUnframed(await this.#pack(errorToJsonBytes(failure, undefined)));
  }

  #pack(data: Uint8Array): Envelope | Promise<Envelope> {
    if (!this.#compression || data.length < minCompressedBytes) return { flags: 0, data };
    return this.#compression.compress(data).then((packed) => ({ flags: compressedFlag, data: packed }));
  }

  /** From Node's pool of buffers, which is several times cheaper for a small frame than Connect's own function. */
  #frame({ flags, data }: Envelope): Buffer {
    const frame = Buffer.allocUnsafe(envelopeHeadBytes + data.length);
    frame.writeUInt8(flags);
    frame.writeUInt32BE(data.length, 1);
    frame.set(data, envelopeHeadBytes);
    return this.#protocol.isText ? toText(frame) : frame;
  }

  #endUnframed({ flags, data }: Envelope): void {
    if (this.#compression && flags === compressedFlag) {
      this.#response.setHeader(this.#protocol.headers.encoding, this.#compression.name);
    }
    this.#end(data);
  }

  #end(rest: Uint8Array): void {
    this.#isEnding = true;
    if (!this.#response.headersSent) this.#response.setHeader("content-length", rest.length);
    this.#response.end(rest);
  }
}
