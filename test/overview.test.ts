import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { expect } from "vitest";
import { EndpointKind, Period } from "../sdk/node.ts";
import { test } from "./support/box.ts";

test("the overview sums the topics and feeds of the account or a site, with traffic by the minute", async ({
  box,
  clock,
}) => {
  for (const topic of ["picks", "lyon/picks"]) await box.addTopic(topic, "TO_BACKEND");
  await box.device.post("picks", "dead");
  await (await box.backend.poll("picks"))[0].reject("no");
  await box.device.post("./picks", "ready");
  clock.advance("2m");
  await box.backend.send("scanner", "delayed", { delay: "1h" });
  await expect.poll(async () => (await box.statsOf("$notices")).ready).toBe(1);

  const all = await box.admin.mailbox.getOverview({});
  expect(all).toMatchObject({ dead: 1, ready: 1, delayed: 1, oldestAge: { seconds: 120n } });
  expect(all.traffic).toHaveLength(60);
  expect(all.traffic.slice(-3).map(({ traffic }) => traffic.posted)).toEqual([2n, 0n, 1n]);
  expect(all.traffic.at(-1).startTime).toEqual(timestampFromMs(clock.now() - (clock.now() % 60_000)));

  const lyon = await box.admin.mailbox.getOverview({ site: "lyon", period: Period.LAST_DAY });
  expect(lyon).toMatchObject({ dead: 0, ready: 1, delayed: 1 });
  expect(lyon.traffic.reduce((sum, { traffic }) => sum + traffic.posted, 0n)).toBe(2n);
});

test("CheckRoute says whether one endpoint may send a type to another, and why", async ({ box }) => {
  await box.addEndpoint("truck", "DEVICE", { site: "oslo" });
  await box.addEndpoint("wms", "BACKEND", { site: "oslo" });
  const route = { name: "chat", sender: { site: "lyon" }, type: "chat", receiver: { endpoint: "truck" } };
  await box.admin.call("CreateRoute", { route });
  const check = (receiver, type) => box.admin.admin.checkRoute({ sender: "scanner", receiver, type });

  expect(await check("truck", "chat")).toMatchObject({ allowed: true, routes: [{ name: "chat" }] });
  expect(await check("truck", "job")).toMatchObject({
    allowed: false,
    explanation: 'No route lets "scanner" send type "job" to "truck".',
  });
  expect(await check("wms", "")).toMatchObject({
    allowed: false,
    explanation: expect.stringContaining("different sites"),
    routes: [{ name: "devices to back-ends" }],
  });
});

test("endpoints are listed by kind and by the start of their names", async ({ box }) => {
  for (const name of ["scan", "scan🚜", "sca", "scb"]) await box.addEndpoint(name, "DEVICE", { site: "lyon" });
  const names = async (request) => (await box.admin.admin.listEndpoints(request)).endpoints.map(({ name }) => name);

  expect(await names({ namePrefix: "scan" })).toEqual(["scan", "scanner", "scan🚜"]);
  expect(await names({ kind: EndpointKind.BACKEND })).toEqual(["erp"]);
});
