import { rm } from "node:fs/promises";
import { cpus, totalmem } from "node:os";
import { join } from "node:path";
import { Argument, Command } from "commander";
import { scratchFolder } from "../support/cli.ts";
import { device, slowLink } from "./device.ts";
import { startMessagebox } from "./messagebox.ts";
import { modes } from "./modes.ts";
import { startRabbitmq } from "./rabbitmq.ts";
import { versus } from "./versus.ts";
import { wide, wideLarge } from "./wide/suite.ts";

const suites = {
  versus: async (messagebox) => versus(messagebox, await startRabbitmq(join(folder, "rabbitmq"), onStop), 5),
  modes,
  device,
  slowLink,
  wide,
  wideLarge,
};
const suite = new Argument("[suites...]").choices(Object.keys(suites)).default(["versus"]);
const [chosen] = new Command("npm run bench --").addArgument(suite).parse().processedArgs;

const folder = await scratchFolder();
const stops = [() => rm(folder, { recursive: true, force: true })];
const onStop = (stop) => stops.unshift(stop);
try {
  console.log(
    `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`,
  );
  const messagebox = await startMessagebox(join(folder, "messagebox"), onStop);
  for (const name of chosen) {
    const { title, rows } = await suites[name](messagebox);
    console.log(`\n${title}`);
    console.table(rows);
  }
} finally {
  for (const stop of stops) await stop();
}
