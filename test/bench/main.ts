import { rm } from "node:fs/promises";
import { cpus, totalmem } from "node:os";
import { join } from "node:path";
import { Argument, Command, InvalidArgumentError } from "commander";
import { scratchFolder } from "../support/cli.ts";
import { device, slowLink } from "./device.ts";
import { startMessagebox } from "./messagebox.ts";
import { modes } from "./modes.ts";
import { withStops } from "./stops.ts";
import { printReport } from "./targets/report.ts";
import { runWorkloads } from "./targets/run.ts";
import { workloadNames } from "./targets/workloads.ts";
import { wide, wideLarge } from "./wide/suite.ts";

/** Tables of figures that have no target. */
const suites = {
  modes,
  device,
  slowLink,
  wide,
  wideLarge,
};

function numberThat(isValid, rule) {
  return (text) => {
    if (!isValid(Number(text))) throw new InvalidArgumentError(rule);
    return Number(text);
  };
}

const command = new Command("npm run bench --")
  .addArgument(
    new Argument("[names...]", "workloads and suites")
      .choices([...workloadNames, ...Object.keys(suites)])
      .default(workloadNames, "every workload"),
  )
  .option(
    "--rounds <count>",
    "counted rounds of each workload (default: 3, and 2 of the backlog)",
    numberThat((count) => Number.isInteger(count) && count > 0, "It is a whole number above 0."),
  )
  .option(
    "--scale <fraction>",
    "of each workload's messages and devices, for quick runs",
    numberThat((fraction) => fraction > 0 && fraction <= 1, "It is above 0, and at most 1."),
    1,
  )
  .option("--no-peers", "leave out RabbitMQ and NATS")
  .option("--json", "print the workloads as JSON, and all else to stderr")
  .parse();
const [names] = command.processedArgs;
const options = command.opts();
const text = options.json ? new console.Console(process.stderr) : console;

await withStops(async (onStop) => {
  const folder = await scratchFolder();
  onStop(() => rm(folder, { recursive: true, force: true }));
  text.log(
    `${cpus().length} cores of ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`,
  );

  const { scale } = options;
  const { verdicts, notes } = await runWorkloads(names, { ...options, folder });
  if (scale !== 1) notes.push(`Scale ${scale}: the counts are this fraction of those that the targets are set for.`);
  if (verdicts.length > 0) printReport(text, verdicts, notes);
  if (options.json) console.log(JSON.stringify({ workloads: verdicts.map((verdict) => ({ ...verdict, scale })) }));

  let messagebox;
  for (const name of names.filter((each) => each in suites)) {
    messagebox ??= await startMessagebox(join(folder, "messagebox"), onStop);
    const { title, rows } = await suites[name](messagebox);
    text.log(`\n${title}`);
    text.table(rows);
  }
});
