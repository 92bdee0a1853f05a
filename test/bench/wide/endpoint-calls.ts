import assert from "node:assert/strict";
import { newKey } from "@messagebox/sdk";
import { payload } from "../measure.ts";

/** A new device, connected, with a hundred messages in its feed. */
async function busyDevice({ backend, props, protocol }) {
  const { name, key } = await props.device();
  const posts = Array.from({ length: 100 }, (_, number) => backend.send(name, payload(number, 256)));
  const box = props.connect(key, protocol);
  await box.endpoint.getSubscriptions();
  return { box, ids: (await Promise.all(posts)).map(({ id }) => id) };
}

const subscriptions = Array.from({ length: 100 }, (_, number) => ({ type: `type-${number}`, tags: ["north"] }));

export const endpointCalls = {
  Enroll: async ({ device, props }) => {
    const application = { code: (await props.code()).code, name: props.name("deleteEndpoint"), key: newKey() };
    return () => device.endpoint.enroll(application);
  },
  RotateOwnKey: async (given) => {
    const { box } = await busyDevice(given);
    return () => box.rotateKey(newKey());
  },
  "SetSubscriptions, 100": async (given) => {
    const { box } = await busyDevice(given);
    return () => box.endpoint.setSubscriptions({ subscriptions });
  },
  GetSubscriptions:
    ({ admin, props }) =>
    () =>
      admin.endpoint.getSubscriptions({ endpoint: props.anyDevice() }),
  "Fetch, 100": async (given) => {
    const { box } = await busyDevice(given);
    return async () => assert.equal((await box.endpoint.fetch()).deliveries.length, 100);
  },
  "Confirm, 100": async (given) => {
    const { box, ids } = await busyDevice(given);
    await box.endpoint.fetch();
    return () => box.endpoint.confirm({ ids });
  },
};
