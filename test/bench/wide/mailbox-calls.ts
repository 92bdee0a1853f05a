import assert from "node:assert/strict";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { duration, MessageState, Period, paginate } from "@messagebox/sdk";
import { deviceName, topicName } from "./fill.ts";
import { bySize } from "./message-calls.ts";

/** Until the first page that has a message, or the end. */
function listing(box, filter, { finds = true, ...request } = {}) {
  return async () => {
    for await (const { messages } of paginate(box.mailbox.listMessages, { filter, ...request })) {
      if (messages.length > 0) return assert.ok(finds);
    }
    assert.ok(!finds);
  };
}

async function idsIn(box, topic) {
  const { messages } = await box.mailbox.listMessages({ filter: { topics: [topic] }, pageSize: 1000 });
  return messages.map(({ message }) => message.id);
}

const deep = { topics: ["deep"] };
const hundredFeeds = Array.from({ length: 100 }, (_, number) => deviceName(number));
const nothing = { finds: false };
const lastMinutes = (minutes) => timestampFromMs(Date.now() - minutes * 60_000);

export const mailboxCalls = {
  ...bySize("GetMessage", async ({ backend, props }, bytes) => {
    const { id } = await props.message(backend, bytes);
    return () => backend.getMessage(id);
  }),

  "ListMessages, 1,000 with bodies": ({ backend }) => listing(backend, deep, { pageSize: 1000, includeBodies: true }),
  "ListMessages, 100 of 1 MiB without bodies": ({ backend }) => listing(backend, { topics: ["photos"] }),
  "ListMessages, of the account": ({ admin }) => listing(admin, {}),
  "ListMessages, of a back-end's topics": ({ backend }) => listing(backend, {}),
  "ListMessages, by ref": ({ backend }) => listing(backend, { ref: "order:3" }),
  "ListMessages, by a rare type": ({ backend }) => listing(backend, { ...deep, type: "rare" }),
  "ListMessages, the dead of the account": ({ admin }) => listing(admin, { states: [MessageState.DEAD] }),
  "ListMessages, the dead of a back-end's topics": ({ backend }) => listing(backend, { states: [MessageState.DEAD] }),
  "ListMessages, ready and of a type that none has": ({ admin }) =>
    listing(admin, { states: [MessageState.READY], type: "unheard of" }, nothing),
  "ListMessages, ready and from a silent device": ({ admin, props }) =>
    listing(admin, { states: [MessageState.READY], senders: [props.anyDevice()] }, nothing),
  "ListMessages, of the account since a time when none came": ({ admin }) =>
    listing(admin, { startTime: lastMinutes(-1) }, nothing),
  "ListMessages, of a feed": ({ admin, props }) => listing(admin, { feeds: [props.anyDevice()] }),
  "ListMessages, a device's own": ({ props, protocol }) => listing(props.asDevice(props.anyDevice(), protocol), {}),

  "ListOwners, of the account":
    ({ admin }) =>
    () =>
      admin.mailbox.listOwners(),
  "ListOwners, of the deep topic":
    ({ admin }) =>
    () =>
      admin.mailbox.listOwners(deep),

  "Assign, 1,000": async ({ backend, props }) => {
    const ids = await idsIn(backend, await props.topic({ holding: 1000 }));
    return () => backend.mailbox.assign({ ids, owner: "worker" });
  },
  "ReleaseMessages, 1,000": async ({ backend, props }) => {
    const held = { ids: await idsIn(backend, await props.topic({ holding: 1000 })), owner: "worker" };
    await backend.mailbox.assign(held);
    return () => backend.mailbox.releaseMessages(held);
  },
  "CancelMessages, 1,000": async ({ backend, props }) => {
    const ids = await idsIn(backend, await props.topic({ holding: 1000 }));
    return () => backend.mailbox.cancelMessages({ ids });
  },
  "DeleteMessages, 1,000": async ({ backend, props }) => {
    const ids = await idsIn(backend, await props.topic({ holding: 1000 }));
    return () => backend.mailbox.deleteMessages({ ids });
  },
  "DeleteMessages, by a type that none in the deep topic has":
    ({ admin }) =>
    () =>
      admin.mailbox.deleteMessages({ filter: { ...deep, type: "unheard of" } }),
  "DeleteMessages, by a filter over 100 feeds": async ({ admin, backend }) => {
    await backend.send(hundredFeeds, "recall", { type: "mistake" });
    const filter = { feeds: hundredFeeds, type: "mistake" };
    return async () => assert.equal((await admin.mailbox.deleteMessages({ filter })).deleted, 100);
  },
  "Redrive, 1,000": async ({ backend, props }) => {
    const topic = await props.topic({ holding: 1000 });
    await Promise.all((await backend.poll(topic, { maxMessages: 1000 })).map((delivery) => delivery.reject("no")));
    return async () => assert.equal((await backend.mailbox.redrive({ filter: { topics: [topic] } })).redriven, 1000);
  },
  "ExtendLifetime, 1,000": async ({ backend, props }) => {
    const filter = { topics: [await props.topic({ holding: 1000, settings: { lifetime: duration("1h") } })] };
    const request = { filter, lifetime: duration("1d") };
    return async () => assert.equal((await backend.mailbox.extendLifetime(request)).extended, 1000);
  },

  "GetStats, of one topic":
    ({ backend, props }) =>
    () =>
      backend.mailbox.getStats({ topics: [topicName(props.size, 1)] }),
  "GetStats, of the deep topic":
    ({ backend }) =>
    () =>
      backend.mailbox.getStats(deep),
  "GetStats, of all topics":
    ({ admin }) =>
    () =>
      admin.mailbox.getStats({ pageSize: 1000 }),
  "GetStats, of 100 feeds":
    ({ admin }) =>
    () =>
      admin.mailbox.getStats({ feeds: hundredFeeds }),
  "GetOverview, of the account":
    ({ admin }) =>
    () =>
      admin.mailbox.getOverview({ period: Period.LAST_MONTH }),
  "GetOverview, of a site":
    ({ admin }) =>
    () =>
      admin.mailbox.getOverview({ site: "site-1" }),

  "RollCall, of all devices": async ({ backend, props }) => {
    const id = await props.publicationToAll();
    return async () => assert.equal((await backend.mailbox.rollCall({ id })).waiting, props.size.devices);
  },
  "RollCall, a later page": async ({ backend, props, once }) => {
    const id = await props.publicationToAll();
    const { nextPageToken: pageToken } = await once(() => backend.mailbox.rollCall({ id, pageSize: 25 }));
    return () => backend.mailbox.rollCall({ id, pageSize: 25, pageToken });
  },
};
