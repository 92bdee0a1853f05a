import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { connect, Direction, EndpointKind } from "@messagebox/sdk";
import { inParallel, payload } from "../measure.ts";
import { deviceName, idleListener, keyOf } from "./fill.ts";

export const betweenBackends = {
  sender: { who: { case: "kind", value: EndpointKind.BACKEND } },
  receiver: { who: { case: "kind", value: EndpointKind.BACKEND } },
};

/** Makes what a row acts on, and takes it away again, so that every row meets the same data. */
export function propsOf(messagebox, size, folder) {
  const { admin, mailbox } = messagebox.admin;
  const backend = messagebox.client("backend");
  const undos = [];

  /** A new name. Whatever has it when the row is over is deleted by the call `remove`. */
  function name(remove) {
    const name = `prop-${randomUUID()}`;
    if (remove) props.onClear(() => admin[remove]({ name }).catch(ignoreMissing));
    return name;
  }

  async function created(remove, create) {
    const chosen = name(remove);
    await create(chosen);
    return chosen;
  }

  const props = {
    size,
    name,
    onClear: (undo) => undos.push(undo),
    async clear() {
      while (undos.length > 0) await undos.pop()();
    },

    connect(key, protocol = "grpc") {
      const box = connect({ url: messagebox.urls[protocol === "grpc" ? "grpcUrl" : "httpUrl"], key, protocol });
      props.onClear(() => box.close());
      return box;
    },

    /** One of the fleet, and hardly ever the same, so that no cache knows it. */
    anyDevice: () => deviceName(Math.floor(Math.random() * size.devices)),
    asDevice: (device, protocol) => props.connect(keyOf(device), protocol),

    site: () => created("deleteSite", (name) => admin.createSite({ site: { name } })),
    adminKey: () => created("deleteAdminKey", (name) => admin.createAdminKey({ adminKey: { name } })),
    route: () => created("deleteRoute", (name) => admin.createRoute({ route: { name, ...betweenBackends } })),

    async listener() {
      const topic = await props.topic();
      return created("deleteListener", (name) => admin.createListener({ listener: { ...idleListener, name, topic } }));
    },

    code: () => admin.createEnrollmentCode({ enrollmentCode: { name: name("deleteEnrollmentCode"), site: "site-0" } }),

    async device() {
      const endpoint = { name: name("deleteEndpoint"), kind: EndpointKind.DEVICE, site: "site-0" };
      return { name: endpoint.name, key: (await admin.createEndpoint({ endpoint })).key };
    },

    async topic({ holding = 0, direction = Direction.ANY, settings } = {}) {
      const topic = await created("deleteTopic", (name) => messagebox.createTopic(name, direction, settings));
      await inParallel(holding, 2000, (number) => backend.post(topic, payload(number, 256)));
      return topic;
    },

    /** A message that `box` has posted to a topic of its own. */
    async message(box, bytes = 256, options = {}) {
      const topic = await props.topic();
      return { topic, id: (await box.post(topic, payload(0, bytes), options)).id };
    },

    async delivery(box, bytes) {
      const [delivery] = await box.poll((await props.message(box, bytes)).topic);
      return delivery;
    },

    /** A request of `box` that waits for an answer. */
    async request(box) {
      const topic = await props.topic({ direction: Direction.REQUEST });
      const { id, reason } = await box.request(topic, "?", { wait: 0, lifetime: "1m" }).catch((error) => error);
      assert.equal(reason, "PENDING");
      return { topic, id };
    },

    async answeredTopic() {
      const topic = await props.topic({ direction: Direction.REQUEST });
      const responder = backend.respond(topic, (request) => request.bytes());
      props.onClear(() => responder.stop());
      await responder.ready;
      return topic;
    },

    async firstOf(filter) {
      return (await mailbox.listMessages({ filter, pageSize: 1 })).messages[0].message;
    },

    async publicationToAll() {
      return (await props.firstOf({ feeds: [deviceName(0)], ref: "to all" })).publicationId;
    },

    async file(text) {
      const path = join(folder, name());
      await writeFile(path, text);
      return path;
    },
  };
  return props;
}

export function ignoreMissing(error) {
  if (error.reason !== "NOT_FOUND") throw error;
}
