import { connect } from "node:http2";
import { setTimeout } from "node:timers/promises";
import { enroll, feed, newKey, paginate } from "@messagebox/sdk";
import { subscribeToFeed } from "../support/fleet.ts";
import { inParallel, payload, timeOf } from "./measure.ts";

/** The calls of a fleet, over gRPC. */
export async function fleet(messagebox, count) {
  const { admin } = messagebox.admin;
  const backend = messagebox.client("backend");
  const rows = {};
  const time = async (name, runs, work) => {
    rows[name] = { value: Number((await timeOf(runs, work)).toFixed(1)) };
  };
  await admin.createSite({ site: { name: "fleet" } });
  const { code } = await admin.createEnrollmentCode({ enrollmentCode: { site: "fleet", maxUses: count } });
  const keys = Array.from({ length: count }, newKey);
  const url = messagebox.urls.httpUrl;
  const enrolOne = (number) => enroll({ url, protocol: "grpc-web", code, name: `unit-${number}`, key: keys[number] });
  const subscribeOne = (number) =>
    messagebox.admin.endpoint.setSubscriptions({ endpoint: `unit-${number}`, subscriptions: [{ type: "news" }] });

  await time("enrol them all, over gRPC-web", 1, () => inParallel(count, 32, enrolOne));
  await inParallel(count, 32, subscribeOne);
  await connected(messagebox, keys, time, rows);
  let id;
  await time("send 256 B to the site", 3, () => backend.post({ sites: "fleet" }, payload(0, 256)));
  await time(
    "publish 1 MiB to them all",
    3,
    async () => ({ id } = await backend.publish("news", payload(0, 1024 * 1024))),
  );
  await time("roll call", 3, () => backend.mailbox.rollCall({ id }));
  await time("list them all, with backlogs", 1, async () => {
    for await (const _ of paginate(admin.listEndpoints, { site: "fleet", pageSize: 1000 }));
  });
  await time("send to one", 300, (number) => backend.send(`unit-${number}`, payload(number, 256)));
  await time("send to two", 300, (number) => backend.send([`unit-${number}`, "device"], payload(number, 256)));
  await time("send one to each, concurrently", 1, () =>
    inParallel(count, 1000, (number) => backend.send(`unit-${number}`, payload(number, 256))),
  );
  const device = messagebox.client("device");
  await time("poll a feed", 300, () => device.poll(feed));
  return { title: `A fleet of ${count} devices: median milliseconds, unless the row says otherwise`, rows };
}

/** With every device's stream open and reading. */
async function connected(messagebox, keys, time, rows) {
  const sessions = Array.from({ length: 100 }, () => connect(messagebox.urls.grpcUrl));
  const size = 1024 * 1024;
  let complete = 0;
  await inParallel(keys.length, 200, async (number) => {
    let bytes = 0;
    (await subscribeToFeed(sessions[number % 100], keys[number])).on("data", ({ length }) => {
      if (bytes < size && bytes + length >= size) complete += 1;
      bytes += length;
    });
  });
  rows["server's memory with all subscribed, MiB"] = { value: await messagebox.memory("VmRSS") };
  await time("publish 1 MiB until all have it", 1, async () => {
    await messagebox.client("backend").publish("news", payload(0, size));
    for (let tries = 0; complete < keys.length; tries++) {
      if (tries === 3000) throw new Error(`only ${complete} devices got the publication`);
      await setTimeout(100);
    }
  });
  rows["server's peak memory by then, MiB"] = { value: await messagebox.memory("VmHWM") };
  for (const session of sessions) session.destroy();
}
