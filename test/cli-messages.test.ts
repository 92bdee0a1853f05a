import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect } from "vitest";
import { collect, range, texts } from "./support/box.ts";
import { failure, inTerminal, jsonLines, test } from "./support/client-commands.ts";
import { startProxy } from "./support/proxy.ts";

const everyByte = Buffer.from(range(256));
const numbers = (from, to) => range(to - from).map((offset) => String(from + offset));

async function waitingIn(box, topic) {
  const listed = await collect(box.admin.listMessages({ topics: [topic] }, { includeBodies: true }));
  return listed.map(({ message }) => message);
}

test("post takes a body from an argument, a file or standard input, and bytes stay bytes", async ({
  box,
  cli,
  saved,
}) => {
  await box.addTopic("picks", "ANY");
  const labels = ["--ref", "order:1", "--header", "job=a=b", "--tag", "x,y", "--group", "g", "--record", "r"];
  const id = (await cli.ok("post", "picks", "007", ...labels)).trim();
  await cli.ok("post", "picks", "--file", await saved("photo", everyByte));
  await cli.ok("post", "picks", { input: "\uFEFFé\r\n" });

  expect(await cli.json("poll", "picks")).toMatchObject([
    { id, text: "007", ref: "order:1", headers: { job: "a=b" }, tags: ["x,y"], group: "g", record: "r" },
  ]);
  expect((await cli("poll", "picks", "--raw")).bytes).toEqual(everyByte);
  expect(await cli.json("poll", "picks", "--max", "9")).toMatchObject([{ text: "\uFEFFé\r\n" }]);
  expect(await box.statsOf("picks")).toMatchObject({ ready: 0, leased: 0 });
  expect(await cli("poll", "picks")).toMatchObject({ code: 6, stdout: "" });
});

test("the exit code tells the cause", async ({ box, cli }) => {
  await box.addTopic("picks", "TO_BACKEND");
  const proxy = Object.assign(await startProxy(box.server.grpcUrl), { repliesToLose: Infinity });
  const nowhere = { MESSAGEBOX_URL: proxy.url, MESSAGEBOX_RETRY_FOR: "0s" };

  expect(await cli("post", "picks", "x", "--delay", "30")).toMatchObject(failure(2, 'write it like "30s"'));
  expect(await cli("post", "picks", { input: "x".repeat(2 ** 20 + 1) })).toMatchObject(failure(2, "1048576 bytes"));
  expect(await cli("post", "pics", "x")).toMatchObject(failure(3, '"pics"'));
  expect(await cli("poll", "picks", { client: box.device })).toMatchObject(failure(4, '"picks"'));
  expect(await cli("stats", { env: nowhere })).toMatchObject(failure(5, "cannot reach"));
});

test("it finds the dev server's keys, and sends them to no other server", async ({ box, cli, folder }) => {
  await writeFile(join(folder, "server.json"), JSON.stringify({ grpcUrl: box.server.grpcUrl }));
  await writeFile(join(folder, "credentials.json"), JSON.stringify({ admin: box.admin.key, backend: box.backend.key }));
  const env = { MESSAGEBOX_DATA_DIR: folder, MESSAGEBOX_URL: "", MESSAGEBOX_KEY: "" };

  await cli.ok("post", "--to", "erp", "hello", { env });
  expect(await cli.json("poll", "--own-feed", { env })).toMatchObject([
    { feed: "erp", sender: "admin", text: "hello" },
  ]);
  expect(await cli("stats", "--url", box.server.grpcUrl, { env })).toMatchObject(failure(2, "Set MESSAGEBOX_KEY"));
});

test("NDJSON is posted in order and as it was written, and a rerun stores only what is missing", async ({
  box,
  cli,
  saved,
}) => {
  await box.addTopic("picks", "ANY", { ordering: "ORDERING_BY_SENDER", maxDepth: 700 });
  const lines = range(1200).map((number) => `{"n": ${number}, "big": 12345678901234567890}`);
  const args = ["post", "picks", "--ndjson", "--file", await saved("picks.ndjson", lines.join("\n"))];

  expect(await cli(...args)).toMatchObject(failure(5, /line 701: [\s\S]*Posted 700 messages/));
  await box.updateTopic("picks", { maxDepth: 10_000 });
  expect(await cli.ok(...args)).toContain("Posted 500 messages, and skipped 700");
  expect(await cli.ok("tail", "picks", "--raw", "--max", "1200")).toBe(`${lines.join("\n")}\n`);
  expect(await box.statsOf("picks")).toMatchObject({ ready: 0, leased: 0 });
});

test("a bad line in a file posts nothing; on standard input, the printed key goes on from it", async ({
  box,
  cli,
  saved,
}) => {
  await box.addTopic("picks", "ANY");
  const input = "1\n2\n\n{3\n4\n";

  const fromFile = await cli("post", "picks", "--ndjson", "--file", await saved("bad.ndjson", input));
  expect(fromFile).toMatchObject(failure(2, "bad.ndjson, line 4: it is not one whole JSON value"));
  expect(await waitingIn(box, "picks")).toEqual([]);

  const { stderr } = await cli("post", "picks", "--ndjson", { input });
  const [, key] = /line 4: [\s\S]*Posted 2 messages.*--key (\S+)/.exec(stderr);
  const results = await cli.json("post", "picks", "--ndjson", "--key", key, { input: "1\n2\n3\n4\n" });
  expect(results.map(({ duplicate }) => duplicate)).toEqual([true, true, false, false]);
  expect(texts(await waitingIn(box, "picks"))).toEqual(numbers(1, 5));
});

test("lines are posted as they arrive, and Ctrl-C tells how to go on", async ({ box, cli }) => {
  await box.addTopic("picks", "ANY");
  const posting = cli.start("post", "picks", "--ndjson", "--json");
  posting.child.stdin.write("1\n");
  await posting.prints("stdout", /"line":1/);

  expect(await posting.stop("SIGINT")).toMatchObject(failure(130, /Posted 1 message\..*--key/));
});

test("what poll prints can be posted again as whole messages", async ({ box, cli }) => {
  for (const name of ["old", "new"]) await box.addTopic(name, "ANY");
  const trace = { traceparent: `00-${"1".repeat(32)}-${"2".repeat(16)}-01`, tracestate: "a=b" };
  const labels = { headers: { job: "J7" }, type: "photo", tags: ["a"], ref: "r", group: "g", record: "c", trace };
  await box.backend.post("old", everyByte, labels);
  await box.backend.post("old", "\uFFFD");

  await cli.ok("post", "new", "--messages", { input: await cli.ok("poll", "old", "--max", "2", "--json") });
  const [photo, odd] = await waitingIn(box, "new");
  expect(photo).toMatchObject(labels);
  expect([Buffer.from(photo.body), odd.body]).toEqual([everyByte, "\uFFFD"]);
});

test.for([
  ["a plain", {}],
  ["an ordered, ack-on-read", { ordering: "ORDERING_BY_SENDER", ackMode: "ACK_MODE_ON_READ" }],
])("poll and tail ack only what they have written, in %s mailbox", async ([, settings], { box, cli }) => {
  await box.addTopic("picks", "ANY", settings);
  await Promise.all(numbers(0, 20).map((text) => box.backend.post("picks", text)));

  for (const command of ["poll", "tail"]) {
    const { child, exited } = cli.start(command, "picks", "--max", "10");
    child.stdout.destroy();
    expect((await exited).code).toBe(141);
    expect(await box.statsOf("picks")).toMatchObject({ ready: 20, leased: 0 });
  }
  expect(await cli.ok("tail", "picks", "--raw", "--max", "5")).toBe("0\n1\n2\n3\n4\n");
  expect(await cli.ok("poll", "picks", "--raw", "--max", "99")).toBe(`${numbers(5, 20).join("\n")}\n`);
  const fates = await collect(box.admin.listMessages({ topics: ["picks"] }));
  expect(fates.map(({ failures }) => failures)).toEqual(range(20).map(() => 0));
  expect(await box.statsOf("picks")).toMatchObject({ ready: 0, leased: 0 });
});

test("tail follows until Ctrl-C, and gives back what a reader that left had not taken", async ({ box, cli }) => {
  await box.addTopic("picks", "ANY");
  const tails = () => cli.start("tail", "picks", "--raw");

  const stopped = tails();
  await box.backend.post("picks", "first");
  await stopped.prints("stdout", /first/);
  expect((await stopped.stop("SIGINT")).code).toBe(0);

  const left = tails();
  await box.backend.post("picks", "second");
  await left.prints("stdout", /second/);
  left.child.stdout.destroy();
  const { id } = await box.backend.post("picks", "third");
  expect((await left.exited).code).toBe(141);
  expect(await box.stateOf(id)).toBe("READY");
  expect(await box.statsOf("picks")).toMatchObject({ ready: 1, leased: 0 });
});

test("receipts from poll --no-ack settle messages one by one", async ({ box, cli }) => {
  await box.addTopic("picks", "ANY");
  await Promise.all(numbers(0, 3).map((text) => box.backend.post("picks", text)));
  const taken = await cli.json("poll", "picks", "--max", "3", "--no-ack");

  await cli.ok("extend", taken[0].receipt, "--lease", "10m");
  await cli.ok("release", taken[1].receipt, "--delay", "1h");
  await cli.ok("reject", taken[2].receipt, "--error", "unknown article");
  const { code, stdout } = await cli("ack", taken[0].receipt, "nonsense", "--json");
  expect([code, ...jsonLines(stdout).map(({ error }) => error?.reason)]).toEqual([2, undefined, "INVALID_ARGUMENT"]);
  expect(await Promise.all(taken.map(({ id }) => box.stateOf(id)))).toEqual(["ACKED", "DELAYED", "DEAD"]);
});

test("respond runs a command for each request, and request prints its output or its refusal", async ({ box, cli }) => {
  await box.addTopic("stock", "REQUEST");
  const script = 'if [ "$MESSAGE_TYPE" = echo ]; then cat; else echo unknown; echo /private/path >&2; exit 1; fi';
  const responder = cli.start("respond", "stock", "--exec", script, "--max", "2");

  const answered = await cli("request", "stock", "--type", "echo", { input: everyByte, client: box.device });
  expect(answered.bytes).toEqual(everyByte);
  const refused = await cli("request", "stock", "$(exit 0)", { client: box.device });
  expect(refused).toMatchObject(failure(1, /refused: unknown \(/));
  expect(await responder.exited).toMatchObject(failure(0, "/private/path"));
});

test("a request is never acked unanswered, and its response can be collected later", async ({ box, cli }) => {
  await box.addTopic("stock", "REQUEST");
  const pending = await cli("request", "stock", "A-1", "--wait", "0s", "--lifetime", "1h");
  expect(pending.code).toBe(6);
  const [, id] = /messagebox response (\S+)/.exec(pending.stderr);

  expect(await cli("tail", "stock")).toMatchObject(failure(2, "is a request"));
  const [{ receipt }] = await cli.json("poll", "stock");
  await cli.ok("respond", "--receipt", receipt, "12", "--header", "unit=box");
  expect(await cli.json("response", id)).toEqual([{ outcome: "ANSWERED", headers: { unit: "box" }, text: "12" }]);
});

test("control characters stay harmless in a terminal, and survive in JSON", async ({ box, cli }) => {
  const attack = "\u001b]0;title\u0007\u009b2J\rspoof\u202e\u007f";
  const topic = "<b>\u202epicks";
  await box.addTopic(topic, "ANY");
  await box.admin.call("CreateRoute", {
    route: { name: "r", type: attack, sender: { site: "lyon" }, receiver: { site: "oslo" } },
  });
  const labels = { headers: { [attack]: `${attack}\nforged` }, ref: attack, type: attack };
  const [{ id }] = await Promise.all(range(4).map(() => box.backend.post(topic, `${attack}\nforged`, labels)));
  const [held] = await box.backend.poll(topic, { owner: attack });
  await held.reject(attack);

  const printed = [];
  for (const args of [
    ["message", "get", id],
    ["message", "list", "--include-bodies"],
    ["poll", topic],
    ["export"],
    ["topic", "get", attack],
    ["poll", topic, "--raw"],
    ["tail", topic, "--max", "1", "--json"],
  ]) {
    const { bytes, stderr } = await cli(...args, { env: inTerminal });
    const shown = bytes.toString() + stderr;
    expect(shown, args.join(" ")).toContain("\\u001b]0;title\\u0007\\u009b2J");
    expect(shown.replaceAll("\n", ""), args.join(" ")).not.toMatch(/[\p{Cc}\u202e]/u);
    if (!args.includes("--raw")) expect(shown).not.toMatch(/^forged/m);
    printed.push(bytes.toString());
  }
  expect(JSON.parse(printed.at(-1))).toMatchObject({ ...labels, topic, text: `${attack}\nforged` });
});
