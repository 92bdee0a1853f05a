import { expect } from "vitest";
import { newKey } from "../sdk/node.ts";
import { limits } from "../server/mailbox/limits.ts";
import { protocols, range, test } from "./support/box.ts";
import { startListener } from "./support/listener.ts";

const traceparent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
const tracestate = "vendor=value";

test("metrics give rates, latencies, backlog, age, dead letters and streams, with no name of a user's", async ({
  box,
  clock,
}) => {
  const server = await box.addServer({ metrics: { host: "127.0.0.1", port: 0 } });
  const [device, backend] = [box.device, box.backend].map(({ key }) => box.client(key, { server }));
  for (const topic of ["picks", "idle"]) await box.addTopic(topic, "TO_BACKEND");
  await Promise.all(range(3).map(() => device.post("picks", "")));
  await (await backend.poll("picks"))[0].reject("no");
  await device.post("nowhere", "").catch(() => {});
  await backend.subscribe("idle", () => {}).ready;
  clock.advance("20s");

  const text = await (await fetch(server.metricsUrl)).text();
  expect(text.split("\n")).toEqual(
    expect.arrayContaining([
      'messagebox_call_seconds_count{call="Post",code="OK"} 1',
      'messagebox_call_seconds_count{call="Post",code="NotFound"} 1',
      'messagebox_messages_total{event="died"} 1',
      'messagebox_backlog_messages{state="ready"} 2',
      'messagebox_backlog_messages{state="dead"} 1',
      "messagebox_oldest_message_seconds 20",
      "messagebox_readers 1",
    ]),
  );
  expect(text).not.toMatch(/picks|nowhere|acme|scanner|lyon/);
  expect((await fetch(`${server.httpUrl}/metrics`)).status).toBe(404);
  expect(box.server.metricsUrl).toBeUndefined();
});

test.for(protocols)(
  "over %s a call's trace context reaches the handler, beside all 10 headers",
  async (protocol, { box }) => {
    await box.addTopic("picks", "TO_BACKEND");
    const headers = Object.fromEntries(range(10).map((index) => [`h${index}`, ""]));
    const own = traceparent.replace("00f0", "ffff");
    const messages = [
      { topic: "picks", headers },
      { topic: "picks", traceparent: own },
    ];
    await box
      .generatedClient(box.device.key, { protocol })
      .post({ messages }, { headers: { traceparent, tracestate } });

    expect(await box.backend.poll("picks", { maxMessages: 2 })).toMatchObject([
      { headers, trace: { traceparent, tracestate } },
      { trace: { traceparent: own, tracestate: "" } },
    ]);
  },
);

test("each post of an SDK batch keeps its own trace, a repeat may have another, and a malformed one is dropped", async ({
  box,
}) => {
  await box.addTopic("picks", "TO_BACKEND");
  const traces = [{ traceparent, tracestate }, undefined, { traceparent: "00-nonsense" }];
  await Promise.all(traces.map((trace, key) => box.device.post("picks", "", { trace, key: `k${key}` })));
  expect(await box.device.post("picks", "", { key: "k0" })).toMatchObject({ duplicate: true });

  const received = await box.backend.poll("picks", { maxMessages: 9 });
  expect(received.map(({ trace }) => trace)).toEqual([traces[0], undefined, undefined]);
});

test("a listener gets the trace context in the package, and as headers of a request for one message", async ({
  box,
}) => {
  const mock = await startListener();
  await box.addListener("hook", { feed: "erp", url: mock.url });
  await box.device.send("erp", "", { trace: { traceparent, tracestate } });
  await mock.hasRequests(1);
  expect(mock.requests).toMatchObject([
    { headers: { traceparent, tracestate }, messages: [{ traceparent, tracestate }] },
  ]);
});

test("the audit has each change that an admin made or tried, newest first, and no secret", async ({ box }) => {
  const manager = box.client(
    (await box.admin.call("CreateAdminKey", { adminKey: { name: "manager", site: "lyon" } })).key,
  );
  await box.addTopic("lyon/picks", "ANY", {}, manager);
  await manager.call("DeleteSite", { name: "oslo" }).catch(() => {});
  await manager.call("ListTopics");
  await manager.post("lyon/picks", "a body");
  await box.device.call("DeleteTopic", { name: "lyon/picks" }).catch(() => {});
  await box.admin.call("Redrive", { filter: { topics: range(1000).map(() => "lyon/picks") } });
  const key = newKey();
  await manager.rotateKey(key);

  const { auditRecords, nextPageToken } = await box.admin.admin.listAuditRecords({ pageSize: 4 });
  expect(auditRecords).toMatchObject([
    { caller: "manager", call: "RotateOwnKey", request: "", outcome: "OK" },
    { caller: "admin", call: "Redrive", outcome: "OK" },
    { caller: "manager", call: "DeleteSite", request: '{"name":"oslo"}', outcome: "PERMISSION_DENIED" },
    { caller: "manager", call: "CreateTopic", outcome: "OK" },
  ]);
  expect(auditRecords[1].request).toHaveLength(limits.auditCharacters);
  expect((await box.admin.admin.listAuditRecords({ pageToken: nextPageToken })).auditRecords[0].call).toBe(
    "CreateAdminKey",
  );
  expect((await manager.admin.listAuditRecords({})).auditRecords).toHaveLength(3);
  await box.addListener("hook", { feed: "erp", url: "http://erp:hunter2@127.0.0.1/?token=hunter2" }).catch(() => {});
  expect(JSON.stringify(await box.database.audit.find().toArray())).not.toMatch(/mbx_|hunter2/);
});

test("no key, code or body is in the log, even when the database refuses a write", async ({ box }) => {
  const body = "a confidential body";
  await box.addTopic("picks", "ANY");
  const { code } = await box.admin.call("CreateEnrollmentCode", { enrollmentCode: { site: "lyon" } });
  await box.device.call("Enroll", { code, name: "new", key: newKey() });
  await box.backend.post("picks", body, { headers: { secret: body } });
  await (await box.backend.poll("picks"))[0].release({ error: body });
  await box
    .client("mbx_unknown")
    .call("Post", { messages: [{ text: body }] })
    .catch(() => {});
  await box.backend.call("Post", { messages: [{ topic: body, [body]: 1 }] }).catch(() => {});
  await box.database.db.command({ collMod: "segments", validator: { bodies: { $size: 9 } } });
  await box.backend.call("Post", { messages: [{ topic: "picks", text: body }] }).catch(() => {});
  await box.database.db.command({ collMod: "segments", validator: {} });

  const logs = box.logs.splice(0);
  expect(logs.filter(({ msg }) => msg === "fault")).toMatchObject([{ err: { message: "Document failed validation" } }]);
  expect(JSON.stringify(logs)).not.toMatch(new RegExp(`mbx_|${code}|confidential`));
});
