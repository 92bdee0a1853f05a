import type { Command } from "commander";
import { AdminService } from "../../../sdk/node.ts";
import { addCalls } from "./call.ts";
import { table } from "./views.ts";

const { method } = AdminService;
const keyHolder = { operands: { name: "an endpoint or admin key" }, examples: ["scanner-42"] };

export function addKeyCommands(program: Command): void {
  addCalls(program.command("key").description("rotate, disable, enable and revoke keys"), {
    rotate: {
      ...keyHolder,
      method: method.rotateKey,
      description: "replace a key, and print the new one",
      loses: ({ name }) => `ends the present key of "${name}"`,
    },
    disable: { ...keyHolder, method: method.disableKey, description: "refuse a key until it is enabled" },
    enable: { ...keyHolder, method: method.enableKey, description: "accept a disabled key again" },
    revoke: {
      ...keyHolder,
      method: method.revokeKey,
      description: "end a key for good, and release what its endpoint holds",
      loses: ({ name }) => `ends the key of "${name}" for good`,
    },
  });

  addCalls(program.command("admin-key").description("list, create and delete admin keys"), {
    list: {
      method: method.listAdminKeys,
      description: "list admin keys",
      view: table("name", "site", "keyState", "createTime"),
      examples: [""],
    },
    create: {
      method: method.createAdminKey,
      description: "create an admin key, and print it",
      operands: { "adminKey.name": "its name" },
      flags: { "adminKey.site": "make it a site manager's key, which sees only this site" },
      examples: ["lyon-manager --site lyon"],
    },
    delete: {
      method: method.deleteAdminKey,
      description: "delete an admin key",
      operands: { name: "the key's name" },
      loses: ({ name }) => `deletes the admin key "${name}"`,
      examples: ["lyon-manager"],
    },
  });

  addCalls(program.command("enrollment-code").description("list, create and delete the codes by which devices enrol"), {
    list: {
      method: method.listEnrollmentCodes,
      description: "list enrolment codes",
      view: table("name", "site", "endpoint", "uses", "maxUses", "expireTime"),
      examples: [""],
    },
    create: {
      method: method.createEnrollmentCode,
      description: "create an enrolment code, and print it",
      operands: {
        "enrollmentCode.name": { help: "a name to delete it by (default: a random one)", isRequired: false },
      },
      flags: {
        "enrollmentCode.site": "where new devices go",
        "enrollmentCode.endpoint": "make it the code by which this device enrols again",
        "enrollmentCode.maxUses": "how many devices may use it (default: 1)",
        "enrollmentCode.lifetime": "how long it works (default: 7d)",
      },
      examples: ["--site lyon --max-uses 50 --lifetime 2d"],
    },
    delete: {
      method: method.deleteEnrollmentCode,
      description: "delete an enrolment code",
      operands: { name: "the code's name" },
      loses: ({ name }) => `deletes the enrolment code "${name}"`,
      examples: ["spring-rollout"],
    },
  });
}
