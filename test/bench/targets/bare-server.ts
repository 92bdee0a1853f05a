import { once } from "node:events";
import { createServer } from "node:http";
import { promisify } from "node:util";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { connectNodeAdapter } from "@connectrpc/connect-node";
import { Server, ServerCredentials } from "@grpc/grpc-js";
import { MessageService } from "@messagebox/sdk";

// A program that answers Post and does nothing else: no key, no checks, no database. It tells its parent its port.

const { post } = MessageService.method;
const answer = ({ messages }) => create(post.output, { results: messages.map(() => ({ id: "0".repeat(32) })) });

const servers = {
  async connect() {
    const server = createServer(connectNodeAdapter({ routes: (router) => router.rpc(post, answer) }));
    await once(server.listen({ host: "127.0.0.1", port: 0, backlog: 4096 }), "listening");
    return server.address().port;
  },
  grpc() {
    const server = new Server({ "grpc.enable_channelz": 0 });
    server.register(
      `/${MessageService.typeName}/${post.name}`,
      ({ request }, reply) => reply(null, answer(request)),
      (response) => Buffer.from(toBinary(post.output, response)),
      (bytes) => fromBinary(post.input, bytes),
      "unary",
    );
    return promisify(server.bindAsync).call(server, "127.0.0.1:0", ServerCredentials.createInsecure());
  },
};

process.on("disconnect", () => process.exit());
process.send(await servers[process.argv[2]]());
