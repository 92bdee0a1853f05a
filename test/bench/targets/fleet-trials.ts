import { randomUUID } from "node:crypto";
import { setTimeout } from "node:timers/promises";
import { MessageService, newKey } from "@messagebox/sdk";
import { chunks } from "../../../server/base/chunks.ts";
import { bounded, inParallel, payload } from "../measure.ts";
import { metered } from "../processes.ts";
import { withStops } from "../stops.ts";
import { deviceName, fleetSize, publishedType, startFleet } from "./enrolled-fleet.ts";
import { startBareConnect } from "./floors.ts";
import { connectDevice } from "./light-device.ts";

const size = 256;
const posters = 1000;
/** The device SDK's default. */
const heartbeatSeconds = 30;
const { post, subscribe } = MessageService.method;
const portOf = ({ urls }) => Number(new URL(urls.httpUrl).port);

async function connectAll(port, keys, onStop) {
  const devices = [];
  await inParallel(keys.length, 100, async (number) => {
    devices[number] = await connectDevice(port, keys[number]);
    onStop(devices[number].close);
  });
  return devices;
}

/** Each device posts one message at a time, with a key of its own, as the device SDK does. */
function postSingly(port, keys, pids, topic, count) {
  return withStops(async (onStop) => {
    const devices = await connectAll(port, keys, onStop);
    let next = 0;
    const keepPosting = async (device) => {
      while (next < count) {
        const body = { case: "data", value: payload(next++, size) };
        await device.call(post, { messages: [{ topic, key: randomUUID(), body }] });
      }
    };
    return metered(pids, count, () => bounded(Promise.all(devices.map(keepPosting)), () => "a post was not answered"));
  });
}

export const devicePosts = {
  name: "Messagebox, single posts",
  start: startFleet,
  count: 20_000,
  async run(fleet, count) {
    const topic = `single-${randomUUID()}`;
    await fleet.createTopic(topic);
    const result = await postSingly(portOf(fleet), fleet.deviceKeys.slice(0, posters), fleet.pids, topic, count);
    const [{ ready }] = (await fleet.admin.mailbox.getStats({ topics: [topic] })).mailboxes;
    if (ready !== count) throw new Error(`${ready} of ${count} posts are stored`);
    return result;
  },
};

export const barePosts = {
  name: "bare Connect, single posts",
  start: startBareConnect,
  count: devicePosts.count,
  run({ port, pids }, count, { scaled }) {
    const keys = Array.from({ length: Math.min(posters, scaled(fleetSize)) }, newKey);
    return postSingly(port, keys, pids, `single-${randomUUID()}`, count);
  },
};

/** Watches for a little over one heartbeat, so that the cost of every device's is counted. */
export const idleDevices = {
  name: "Messagebox, idle streams",
  start: startFleet,
  count: fleetSize,
  run: (fleet, count) =>
    withStops(async (onStop) => {
      const devices = await connectAll(portOf(fleet), fleet.deviceKeys, onStop);
      const request = {
        feed: true,
        resume: true,
        maxUnackedMessages: 16,
        heartbeat: { seconds: BigInt(heartbeatSeconds) },
      };
      const streams = [];
      const subscribeOne = async (number) => {
        streams.push(await devices[number].stream(subscribe, { ...request, reader: randomUUID() }));
      };
      await bounded(inParallel(count, 200, subscribeOne), () => `only ${streams.length} streams have opened`);
      // The first period also has the garbage of connecting to collect, which takes about a second.
      const onePeriod = () => setTimeout((heartbeatSeconds + 2) * 1000);
      await onePeriod();
      const { ms, cpu } = await metered(fleet.pids, count, onePeriod);
      const silent = streams.filter((bytesSinceFirstFrame) => bytesSinceFirstFrame() === 0).length;
      if (silent > 0) throw new Error(`${silent} of ${count} streams had no heartbeat`);
      return { mebibytes: await fleet.memory("VmRSS"), percent: (cpu.server * count) / ms / 10, cpu };
    }),
};

export const publication = {
  name: "Messagebox, one publication",
  start: startFleet,
  count: fleetSize,
  async run(fleet, count) {
    const backend = fleet.client("backend");
    // So that the time to connect is not counted.
    await backend.endpoint.getSubscriptions({});
    let id;
    const result = await metered(fleet.pids, count, async () => {
      ({ id } = await backend.publish(publishedType, payload(0, size)));
    });
    const { waiting } = await backend.mailbox.rollCall({ id });
    if (waiting !== count) throw new Error(`${waiting} of ${count} copies are stored`);
    // This has the server save the feeds' statistics now, which it would otherwise do during the next trial.
    const names = Array.from({ length: count }, (_, number) => deviceName(number));
    for (const feeds of chunks(names, 1000)) await fleet.admin.mailbox.getStats({ feeds });
    return result;
  },
};
