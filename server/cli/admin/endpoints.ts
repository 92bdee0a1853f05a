import type { Command } from "commander";
import { AdminService, EndpointService } from "../../../sdk/node.ts";
import type { FieldFlags } from "../fields/field-flags.ts";
import { splitPair } from "../fields/flag-values.ts";
import { addCalls } from "./call.ts";
import { settingsFlags } from "./settings-flags.ts";
import { table } from "./views.ts";

const { method } = AdminService;
const name = "the endpoint";

const profileFlags: FieldFlags = {
  "endpoint.grants": { help: "open a topic to it", value: "topic=post,read", toFields: toGrant },
  "endpoint.manageTopics": "let a back-end manage the topics that it covers",
  ...settingsFlags("endpoint.feedSettings"),
};

export function addEndpointCommands(program: Command): void {
  addCalls(program.command("endpoint").description("list, create, change and delete devices and back-ends"), {
    list: {
      method: method.listEndpoints,
      description: "list endpoints",
      flags: {
        site: "only those of this site",
        kind: "only those of this kind",
        namePrefix: { help: "only those whose names start so", value: "text" },
      },
      view: table("name", "kind", "site", "keyState", "backlog", ["lastSeenTime", "last seen"], "appVersion"),
      examples: ["--kind device --site lyon"],
    },
    get: {
      method: method.getEndpoint,
      description: "show an endpoint, with its feed's settings",
      operands: { name },
      examples: ["scanner-42"],
    },
    create: {
      method: method.createEndpoint,
      description: "create an endpoint, and print its key",
      operands: { "endpoint.name": "its name" },
      flags: {
        "endpoint.kind": { help: "what it is", isRequired: true },
        "endpoint.site": "its site; a back-end without one covers all",
        ...profileFlags,
      },
      examples: ["scanner-42 --kind device --site lyon", "wms --kind backend --site lyon --grant orders=read --json"],
    },
    update: {
      method: method.updateEndpoint,
      description: "change an endpoint's grants or its feed's settings",
      operands: { "endpoint.name": name },
      flags: profileFlags,
      examples: ["scanner-42 --paused", "wms --reset grant"],
    },
    delete: {
      method: method.deleteEndpoint,
      description: "delete an endpoint",
      operands: { name },
      loses: ({ name }) => `deletes the endpoint "${name}" with its key, feed, subscriptions and routes`,
      examples: ["scanner-42"],
    },
  });

  const endpoint = "whose list, for an admin (default: the key's own)";
  addCalls(program.command("subscription").description("see and replace what an endpoint subscribes to"), {
    list: {
      method: EndpointService.method.getSubscriptions,
      description: "list an endpoint's subscriptions",
      flags: { endpoint },
      view: table("type", "tags"),
      examples: ["--endpoint scanner-42"],
    },
    set: {
      method: EndpointService.method.setSubscriptions,
      description: "replace an endpoint's subscriptions",
      operands: {
        subscriptions: { help: "each a type, or type=tag,tag", isRequired: false, toFields: toSubscription },
      },
      flags: { endpoint },
      loses: ({ subscriptions }) =>
        (subscriptions as unknown[] | undefined)?.length ? "" : "ends all its subscriptions",
      examples: ["price route=north,east --endpoint scanner-42"],
    },
  });
}

function toGrant(text: string): object {
  const [, topic, uses] = /^(.+)=(post|read|post,read|read,post)$/.exec(text) ?? [];
  if (!uses) throw new Error("Write it as topic=post, topic=read or topic=post,read.");
  return { topic, post: uses.includes("post"), read: uses.includes("read") };
}

function toSubscription(text: string): object {
  const [type, tags] = splitPair(text);
  return { type, tags: tags?.split(",") ?? [] };
}
