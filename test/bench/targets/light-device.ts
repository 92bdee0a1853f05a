import { once } from "node:events";
import { connect } from "node:net";
import { create, toBinary } from "@bufbuild/protobuf";
import { encodeEnvelope } from "@connectrpc/connect/protocol";

const lastChunk = "\r\n0\r\n\r\n";

/**
 * A device's own connection, speaking gRPC-web over HTTP/1.1 on a bare socket. With `fetch`, the load would cost more
 * than the server that it measures.
 */
export async function connectDevice(port, key) {
  const socket = connect({ host: "127.0.0.1", port, noDelay: true }).setEncoding("latin1");
  await once(socket, "connect");
  let onData;
  let onFailure;
  socket.on("data", (text) => onData(text));
  socket.on("error", (error) => onFailure?.(error));
  socket.on("close", () => onFailure?.(new Error("the server has closed a device's connection")));

  /** Resolves with the reply so far, once `isEnough` says so. */
  function send(method, request, isEnough) {
    const body = encodeEnvelope(0, toBinary(method.input, create(method.input, request)));
    const head =
      `POST /${method.parent.typeName}/${method.name} HTTP/1.1\r\nhost: 127.0.0.1:${port}\r\n` +
      `authorization: Bearer ${key}\r\ncontent-type: application/grpc-web+proto\r\nx-app-version: 1.0\r\n` +
      "accept: */*\r\naccept-encoding: gzip, deflate\r\naccept-language: en\r\nuser-agent: benchmark\r\n" +
      `content-length: ${body.length}\r\n\r\n`;
    socket.write(Buffer.concat([Buffer.from(head, "latin1"), body]));
    return new Promise((resolve, reject) => {
      let reply = "";
      onFailure = reject;
      onData = (text) => {
        reply += text;
        if (isEnough(reply)) resolve(reply);
      };
    });
  }

  return {
    async call(method, request) {
      const reply = await send(method, request, isWhole);
      if (!/grpc-status: ?0\r\n/.test(reply)) throw new Error(`${method.name} failed:\n${reply}`);
    },
    /** Resolves after the first frame, with a function that says how much more has come, or throws if it has ended. */
    async stream(method, request) {
      let reply = await send(method, request, (text) => /\r\n\r\n./s.test(text) || isWhole(text));
      const firstBytes = reply.length;
      onData = (text) => {
        reply += text;
      };
      return () => {
        if (socket.destroyed || reply.includes("grpc-status:")) throw new Error(`${method.name} has ended:\n${reply}`);
        return reply.length - firstBytes;
      };
    },
    close: () => socket.destroy(),
  };
}

function isWhole(reply) {
  const bodyAt = reply.indexOf("\r\n\r\n") + 4;
  if (bodyAt < 4) return false;
  const length = /\r\ncontent-length: (\d+)/i.exec(reply.slice(0, bodyAt))?.[1];
  return length === undefined ? reply.endsWith(lastChunk) : reply.length >= bodyAt + Number(length);
}
