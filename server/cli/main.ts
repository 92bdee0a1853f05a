#!/usr/bin/env node
import { Command } from "commander";
import { asError } from "../base/refusal.ts";
import { version } from "../base/version.ts";
import { accountCommand } from "./account.ts";
import { captureCommand } from "./capture/command.ts";
import { devCommand } from "./dev.ts";
import { serveCommand } from "./serve.ts";

const program = new Command("messagebox")
  .description("A durable mailbox service between back-ends and fleets of mobile devices")
  .version(version)
  .addCommand(devCommand())
  .addCommand(serveCommand())
  .addCommand(accountCommand())
  .addCommand(captureCommand());

try {
  await program.parseAsync();
} catch (error) {
  console.error(`messagebox: ${asError(error).message}`);
  process.exitCode = 1;
}
