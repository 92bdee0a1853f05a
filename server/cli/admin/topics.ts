import type { Command } from "commander";
import { AdminService } from "../../../sdk/node.ts";
import { addCalls, type Call } from "./call.ts";
import { settingsFlags } from "./settings-flags.ts";
import { results, table } from "./views.ts";

const { method } = AdminService;
const name = "picks for the account's topic, lyon/picks for a site's";
const direction = "who posts and who reads";

export function addTopicCommands(program: Command): void {
  addCalls(program.command("topic").description("list, create, change, pause, copy, purge and delete topics"), {
    list: {
      method: method.listTopics,
      description: "list topics",
      flags: { site: "only those of this site" },
      view: table(
        "name",
        "direction",
        ...["lifetime", "lease", "ordering", "coalescing", "paused", "readers"].map((setting) => `settings.${setting}`),
      ),
      examples: ["--site lyon"],
    },
    get: {
      method: method.getTopic,
      description: "show a topic, with the settings in force",
      operands: { name },
      examples: ["lyon/picks"],
    },
    create: {
      method: method.createTopic,
      description: "create a topic",
      operands: { "topic.name": name },
      flags: { "topic.direction": { help: direction, isRequired: true }, ...settingsFlags("topic.settings") },
      examples: [
        "picks --direction to-backend --ordering by-sender",
        "'lyon/Route 123' --direction to-device --lifetime 24h",
      ],
    },
    update: {
      method: method.updateTopic,
      description: "change a topic's direction or settings",
      operands: { "topic.name": name },
      flags: { "topic.direction": direction, ...settingsFlags("topic.settings") },
      examples: ["picks --lease 5m --reset lifetime", "'lyon/Route 123' --reader scanner-42"],
    },
    pause: pausing(true, "stop handing out a topic's messages; posts are still accepted"),
    resume: pausing(false, "hand out a paused topic's messages again"),
    copy: {
      method: method.copyTopic,
      description: "create topics with the same name and settings in sites",
      operands: { name, sites: "where to create them" },
      view: results("sites"),
      examples: ["lyon/picks oslo turin"],
    },
    purge: {
      method: method.purgeTopic,
      description: "delete a topic's messages",
      operands: { name },
      loses: ({ name }) => `deletes every message in the topic "${name}"`,
      examples: ["picks --yes"],
    },
    delete: {
      method: method.deleteTopic,
      description: "delete a topic",
      operands: { name },
      loses: ({ name }) => `deletes the topic "${name}" with its messages and their history`,
      examples: ["picks"],
    },
  });
}

function pausing(paused: boolean, description: string): Call {
  return {
    method: method.updateTopic,
    description,
    operands: { "topic.name": name },
    fixed: { "topic.settings.paused": paused },
    examples: ["picks"],
  };
}
