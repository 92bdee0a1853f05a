"""A back-end on grpcio: posts to its own topic, streams the message back, acks it, and reads a refusal."""

import json
import sys

import grpc
from google.protobuf import descriptor_pb2, message_factory

target, key, descriptors = sys.argv[1:]
with open(descriptors, "rb") as file:
    types = message_factory.GetMessages(descriptor_pb2.FileDescriptorSet.FromString(file.read()).file)
channel = grpc.insecure_channel(target, options=[("grpc.enable_http_proxy", 0)])


def call(name, kind=channel.unary_unary, **fields):
    request, response = (types[f"messagebox.v1.{name}{side}"] for side in ("Request", "Response"))
    method = kind(f"/messagebox.v1.MessageService/{name}", request.SerializeToString, response.FromString)
    return method(request(**fields), metadata=[("authorization", f"Bearer {key}")], timeout=60)


frames = call("Subscribe", channel.unary_stream, topics=["notes"])
first = next(frames)
call("Post", messages=[{"topic": "notes", "data": bytes(range(256)) * 4096}])
(delivery,) = next(frame for frame in frames if frame.deliveries).deliveries
call("Ack", receipts=[delivery.receipt])
frames.cancel()

refusal = None
try:
    call("Post", messages=[{"topic": "nowhere"}] * 1000)
except grpc.RpcError as error:
    refusal = error.code().name

intact = delivery.message.data == bytes(range(256)) * 4096
print(json.dumps({"first": len(first.deliveries), "id": delivery.message.id, "intact": intact, "refusal": refusal}))
