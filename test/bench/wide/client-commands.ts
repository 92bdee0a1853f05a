import { inParallel, payload } from "../measure.ts";
import { idleListener, mebibyte } from "./fill.ts";
import { ignoreMissing } from "./props.ts";
import { timeCommand } from "./run-command.ts";

const linesOf = ({ lines }) => Array.from({ length: lines }, (_, n) => `${`{"n":${n},"pad":"`.padEnd(254, "x")}"}`);
const textOf = (lines) => `${lines.join("\n")}\n`;

const reading = async ({ admin, props }) => {
  const [topic, lines] = [await props.topic(), linesOf(props.size)];
  await inParallel(lines.length, 2000, (number) => admin.post(topic, lines[number]));
  return { args: [topic, "--raw", "--max", String(lines.length)], output: textOf(lines) };
};

const none = () => [];
const receipt =
  (...flags) =>
  async ({ admin, props }) => [(await props.delivery(admin)).receipt, ...flags];
const message =
  (...flags) =>
  async ({ admin, props }) => [(await props.message(admin)).id, ...flags];
const device =
  (...flags) =>
  async ({ props }) => [(await props.device()).name, ...flags];
const made =
  (kind, ...flags) =>
  async ({ props }) => [await props[kind](), ...flags];
const named =
  (remove, ...flags) =>
  ({ props }) => [props.name(remove), ...flags];
const batch =
  (...flags) =>
  async ({ props }) => ["--topic", await props.topic({ holding: 10_000 }), ...flags];

/** The commands that call a server. A row gives what follows the command's name. */
export const clientCommands = {
  help: none,
  overview: none,
  stats: none,
  owners: none,
  "roll-call, of all devices": async ({ props }) => [await props.publicationToAll()],
  "audit, up to 10,000": () => ["--max", "10000"],
  settings: none,

  "message list, up to 10,000": () => ["--topic", "deep", "--max", "10000"],
  "message get, 1 MiB": async ({ props }) => [(await props.firstOf({ topics: ["photos"] })).id, "--json"],
  "message assign": message("--owner", "worker"),
  "message release": async ({ admin, props }) => [(await props.delivery(admin)).id, "--force"],
  "message cancel": message("--yes"),
  "message delete": message("--yes"),
  "message delete-matching, 10,000": batch("--all", "--yes"),
  "message redrive, none of the deep topic": () => ["--topic", "deep"],
  "message extend-lifetime, 10,000": batch("--lifetime", "1d"),

  export: none,
  "apply, nothing to change": async ({ props }) => [await props.file("topics:\n  - { name: deep, direction: any }\n")],
  "apply, 20 new topics": async ({ props }) => {
    const topics = Array.from({ length: 20 }, () => ({ name: props.name("deleteTopic"), direction: "any" }));
    return [await props.file(JSON.stringify({ topics }))];
  },

  "site list": none,
  "site create": named("deleteSite"),
  "site delete": made("site", "--yes"),

  "topic list": none,
  "topic get": () => ["deep"],
  "topic create": named("deleteTopic", "--direction", "any"),
  "topic update": () => ["deep", "--lease", "1m"],
  "topic pause": made("topic"),
  "topic resume": made("topic"),
  "topic copy": async ({ admin, props }) => {
    const name = await props.topic();
    props.onClear(() => admin.admin.deleteTopic({ name: `site-0/${name}` }).catch(ignoreMissing));
    return [name, "site-0"];
  },
  "topic purge, 10,000": async ({ props }) => [await props.topic({ holding: 10_000 }), "--yes"],
  "topic delete": made("topic", "--yes"),

  "endpoint list, all": none,
  "endpoint get": ({ props }) => [props.anyDevice()],
  "endpoint create": named("deleteEndpoint", "--kind", "device", "--site", "site-0"),
  "endpoint update": device("--paused"),
  "endpoint delete": device("--yes"),
  "subscription list": ({ props }) => ["--endpoint", props.anyDevice()],
  "subscription set": async ({ props }) => ["price", "--endpoint", (await props.device()).name],

  "key rotate": device("--yes"),
  "key disable": device(),
  "key enable": device(),
  "key revoke": device("--yes"),
  "admin-key list": none,
  "admin-key create": named("deleteAdminKey"),
  "admin-key delete": made("adminKey", "--yes"),
  "enrollment-code list": none,
  "enrollment-code create": named("deleteEnrollmentCode", "--site", "site-0"),
  "enrollment-code delete": async ({ props }) => [(await props.code()).enrollmentCode.name, "--yes"],

  "route list": none,
  "route create": named("deleteRoute", "--from-site", "site-0", "--to-site", "site-0"),
  "route check": ({ props }) => ["backend", props.anyDevice()],
  "route delete": made("route", "--yes"),

  "listener list": none,
  "listener get": () => ["wms-0"],
  "listener create": async ({ props }) => {
    const topic = await props.topic();
    return [props.name("deleteListener"), idleListener.url, "--topic", topic, "--no-sending"];
  },
  "listener update": () => ["wms-0", "--batch-size", "50"],
  "listener rotate-secret": made("listener", "--yes"),
  "listener delete": made("listener", "--yes"),

  "account get": none,
  "account update": () => ["--no-create-topics-on-post"],

  post: made("topic", "hello"),
  "post, 1 MiB": async ({ props }) => [
    await props.topic(),
    "--binary",
    "--file",
    await props.file(payload(0, mebibyte)),
  ],
  "post, all lines with --ndjson": async ({ props }) => {
    return [await props.topic(), "--ndjson", "--file", await props.file(textOf(linesOf(props.size)))];
  },
  "poll, all lines": reading,
  "tail, all lines": reading,
  ack: receipt(),
  release: receipt(),
  reject: receipt("--error", "unknown article"),
  extend: receipt(),
  request: made("answeredTopic", "hello"),
  respond: async ({ admin, props }) => [(await props.request(admin)).topic, "hello", "--max", "1"],
  response: async ({ admin, props }) => {
    const { topic, id } = await props.request(admin);
    await (await admin.poll(topic))[0].respond("hello");
    return [id];
  },
};

export async function* timeClientCommands(messagebox, props, isChosen) {
  const env = { MESSAGEBOX_URL: messagebox.urls.grpcUrl, MESSAGEBOX_KEY: messagebox.keys.admin };
  for (const [name, row] of Object.entries(clientCommands).filter(([name]) => isChosen(`messagebox ${name}`))) {
    const prepare = () => row({ admin: messagebox.admin, props });
    yield [`messagebox ${name}`, await timeCommand(name, prepare, props, env)];
  }
}
