import type { DescMethod } from "@bufbuild/protobuf";
import type { ConnectError } from "@connectrpc/connect";
import * as connect from "@connectrpc/connect/protocol-connect";
import * as grpcWeb from "@connectrpc/connect/protocol-grpc-web";
import type { Format } from "./codec.ts";
import { isTextType, textReplyType } from "./grpc-web-text.ts";

/** How a call over HTTP is framed. The parsers and the wording of errors are Connect's own. */
export interface Protocol {
  readonly format: Format;
  readonly replyType: string;
  /** Whether the whole body is Base64. */
  readonly isText?: boolean;
  readonly headers: { readonly encoding: string; readonly acceptEncoding: string; readonly timeout: string };
  readonly parseTimeout: typeof connect.parseTimeout;
  /** The envelope that ends a reply. Connect's unary calls have no envelopes, and use the HTTP status. */
  readonly ending?: (failure: ConnectError | undefined) => Envelope;
}

export interface Envelope {
  readonly flags: number;
  readonly data: Uint8Array;
}

/** An envelope's flags and length. */
export const envelopeHeadBytes = 5;

function trailerOf(failure: ConnectError | undefined): Envelope {
  return {
    flags: grpcWeb.trailerFlag,
    data: grpcWeb.trailerSerialize(grpcWeb.setTrailerStatus(new Headers(), failure)),
  };
}

const success = trailerOf(undefined);
const endOfStream = connect.createEndStreamSerialization(undefined);

function inBothFormats(binaryType: string, jsonType: string, rest: Omit<Protocol, "format" | "replyType">) {
  const binary: Protocol = { ...rest, format: "binary", replyType: binaryType };
  const json: Protocol = { ...rest, format: "json", replyType: jsonType };
  return { binary, json };
}

/** As Node gives the names of a request's headers. */
function headersNamed(encoding: string, acceptEncoding: string, timeout: string): Protocol["headers"] {
  return {
    encoding: encoding.toLowerCase(),
    acceptEncoding: acceptEncoding.toLowerCase(),
    timeout: timeout.toLowerCase(),
  };
}

const web = inBothFormats(grpcWeb.contentTypeProto, grpcWeb.contentTypeJson, {
  headers: headersNamed(grpcWeb.headerEncoding, grpcWeb.headerAcceptEncoding, grpcWeb.headerTimeout),
  parseTimeout: grpcWeb.parseTimeout,
  ending: (failure) => (failure ? trailerOf(failure) : success),
});
const webText: Protocol = { ...web.binary, replyType: textReplyType, isText: true };
const connectUnary = inBothFormats(connect.contentTypeUnaryProto, connect.contentTypeUnaryJson, {
  headers: headersNamed(connect.headerUnaryEncoding, connect.headerUnaryAcceptEncoding, connect.headerTimeout),
  parseTimeout: connect.parseTimeout,
});
const connectStream = inBothFormats(connect.contentTypeStreamProto, connect.contentTypeStreamJson, {
  headers: headersNamed(connect.headerStreamEncoding, connect.headerStreamAcceptEncoding, connect.headerTimeout),
  parseTimeout: connect.parseTimeout,
  ending: (error) => ({
    flags: connect.endStreamFlag,
    data: endOfStream.serialize({ metadata: new Headers(), error }),
  }),
});

function connectFor({ methodKind }: DescMethod) {
  return methodKind === "unary" ? connectUnary : connectStream;
}

/** Undefined if the method cannot be called with this content type. */
export function protocolOf(method: DescMethod, contentType = ""): Protocol | undefined {
  if (isTextType(contentType)) return webText;
  const asWeb = grpcWeb.parseContentType(contentType);
  if (asWeb) return asWeb.text ? undefined : web[asWeb.binary ? "binary" : "json"];
  const asConnect = connect.parseContentType(contentType);
  if (asConnect?.stream !== (method.methodKind !== "unary")) return undefined;
  return connectFor(method)[asConnect.binary ? "binary" : "json"];
}

export function jsonTypeOf(method: DescMethod): string {
  return connectFor(method).json.replyType;
}
