import { once } from "node:events";
import { create, toBinary } from "@bufbuild/protobuf";
import { MessageService } from "../../sdk/node.ts";
import { randomId } from "../../server/base/random-id.ts";
import { hashKey } from "../../server/directory/keys.ts";

/**
 * Devices written straight into the database, where enrolling so many one by one is not what is
 * tested. Returns their keys.
 */
export async function addFleet(database, count, site = "oslo", from = 0) {
  const { _id: account } = await database.accounts.findOne();
  const names = Array.from({ length: count }, (_, number) => `unit-${from + number}`);
  const keyOf = (name) => `key-of-${name}`;
  await database.identities.insertMany(
    names.map((name) => ({
      _id: randomId(),
      account,
      site,
      name,
      kind: "device",
      createdAt: 0,
      keyHash: hashKey(keyOf(name)),
    })),
  );
  return names.map(keyOf);
}

const { input } = MessageService.method.subscribe;
const feedRequest = toBinary(input, create(input, { feed: true }));

/** A bare gRPC stream on a device's feed, light enough to open by the thousand. Resolves after its first frame. */
export async function subscribeToFeed(session, key) {
  const headers = {
    ":method": "POST",
    ":path": "/messagebox.v1.MessageService/Subscribe",
    "content-type": "application/grpc",
  };
  const stream = session.request({ ...headers, authorization: `Bearer ${key}` }).on("error", () => {});
  await once(stream.end(Buffer.concat([Buffer.of(0, 0, 0, 0, feedRequest.length), feedRequest])), "data");
  return stream;
}
