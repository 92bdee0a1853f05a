import { rm } from "node:fs/promises";
import { startLocalMongodb } from "../../server/cli/local-mongodb/start.ts";
import { scratchFolder } from "./cli.ts";

let users = 0;
let shared;

/** One real MongoDB for the whole run. Each test makes a database of its own in it. */
export default async function setUp(project) {
  users += 1;
  shared ??= start();
  const { uri, stop } = await shared;
  project.provide("mongodbUri", uri);
  return () => (--users === 0 ? stop() : undefined);
}

async function start() {
  if (process.env.MESSAGEBOX_MONGODB_URI) return { uri: process.env.MESSAGEBOX_MONGODB_URI, stop() {} };
  const folder = await scratchFolder();
  const { uri, stop } = await startLocalMongodb(folder);
  return { uri, stop: () => stop().then(() => rm(folder, { recursive: true })) };
}
