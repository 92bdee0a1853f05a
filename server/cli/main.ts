#!/usr/bin/env node
// First, because protobuf looks for it as it loads.
import "../base/to-base64.ts";
import { CommanderError } from "commander";
import { asError } from "../base/refusal.ts";
import { exitCodeOf, exitCodes } from "./exit-code.ts";
import { createProgram } from "./program.ts";
import { note } from "./terminal/output.ts";

const program = await createProgram(process.argv[2]);
try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = exitCodeOf(error);
  const isSilent = error instanceof CommanderError || process.exitCode === exitCodes.outputClosed;
  if (!isSilent) note(`messagebox: ${asError(error).message}`);
}
