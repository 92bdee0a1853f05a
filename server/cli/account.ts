import type { Command } from "commander";
import { AdminService } from "../../sdk/node.ts";
import { addCalls } from "./admin/call.ts";
import { settingsFlags } from "./admin/settings-flags.ts";

const { method } = AdminService;

export function addAccountCommands(program: Command): void {
  const account = program.command("account").description("create an account, and see or change its settings");
  addCalls(account, {
    get: { method: method.getAccount, description: "show the account's settings", examples: [""] },
    update: {
      method: method.updateAccount,
      description: "change the account's settings, and the defaults of its feeds",
      flags: {
        "account.createTopicsOnPost": "let a back-end create a topic by posting to it",
        ...settingsFlags("account.feedSettings"),
      },
      examples: ["--lifetime 14d"],
    },
  });

  // These two work on the database, and so load the server's modules.
  const inDatabase = () => import("./account-keys.ts");
  account
    .command("create <name>")
    .description("create an account in the MongoDB in MESSAGEBOX_MONGODB_URI, and print its first admin key")
    .action(async (name: string) => (await inDatabase()).printFirstKey(name));
  account
    .command("add-key <account> <name>")
    .description("add an admin key there to an account whose keys are lost, and print it")
    .action(async (accountName: string, name: string) => (await inDatabase()).printAnotherKey(accountName, name));
}
