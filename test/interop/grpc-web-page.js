// Google's gRPC-web client in a page. Only the encoding of the messages is ours.
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { GrpcWebClientBase, MethodDescriptor, MethodType } from "grpc-web";
import { MessageService } from "../../sdk/gen/messagebox/v1/message_service_pb.ts";

window.clientOf = ({ url, key, format }) => {
  const client = new GrpcWebClientBase({ format });
  function argumentsOf(name, request) {
    const { input, output, methodKind, name: protoName } = MessageService.method[name];
    const path = `/${MessageService.typeName}/${protoName}`;
    const type = methodKind === "unary" ? MethodType.UNARY : MethodType.SERVER_STREAMING;
    const encode = (message) => toBinary(input, create(input, message));
    const descriptor = new MethodDescriptor(path, type, Object, Object, encode, (bytes) => fromBinary(output, bytes));
    return [url + path, request, { authorization: `Bearer ${key}` }, descriptor];
  }
  return {
    call: (name, request) =>
      new Promise((resolve, reject) => {
        client.rpcCall(...argumentsOf(name, request), (error, reply) => (error ? reject(error) : resolve(reply)));
      }),
    stream: (name, request) => client.serverStreaming(...argumentsOf(name, request)),
  };
};
