import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { scratchFolder } from "../../support/cli.ts";
import { timeOf } from "../measure.ts";
import { startMessagebox } from "../messagebox.ts";
import { timeCalls } from "./calls.ts";
import { timeClientCommands } from "./client-commands.ts";
import { timeConnectedFleet } from "./connected-fleet.ts";
import { withoutRows } from "./coverage.ts";
import { fillSteps, sizes } from "./fill.ts";
import { timePages } from "./pages.ts";
import { propsOf } from "./props.ts";
import { timeServerCommands } from "./server-commands.ts";
import { rounded } from "./time-row.ts";

export const wide = () => timeEverything("small");
export const wideLarge = () => timeEverything("large");

/**
 * Times every call, command and page, on a server of its own so that no other suite's data counts. `WIDE_DATA` names a
 * folder in which the data is kept for the next run, and `WIDE_ROWS` is a pattern that chooses rows.
 */
async function timeEverything(sizeName) {
  const missing = await withoutRows();
  if (missing.length > 0) throw new Error(`These have no row in test/bench/wide: ${missing.join(", ")}`);
  const size = sizes[sizeName];
  const scratch = await scratchFolder();
  const rows = {};
  try {
    for await (const [name, row] of measure(size, join(process.env.WIDE_DATA ?? scratch, sizeName), scratch)) {
      console.error(`${name}: ${Object.values(row).join(", ")}`);
      rows[name] = row;
    }
  } finally {
    await rm(scratch, { recursive: true });
  }
  const { topics, devices, messages, lines } = size;
  const data = `${topics} topics, ${devices} devices and ${messages} messages, with files of ${lines} lines`;
  return { title: `Beside ${data}: median milliseconds`, rows };
}

async function* measure(size, dataFolder, scratch) {
  const pattern = new RegExp(process.env.WIDE_ROWS ?? "");
  const isChosen = (name) => pattern.test(name);
  const filledMark = join(dataFolder, "filled");
  const isFilled = existsSync(filledMark);
  if (!isFilled && existsSync(dataFolder)) throw new Error(`${dataFolder} was never filled to the end; delete it.`);
  const stops = [];
  const stopAll = async () => {
    while (stops.length > 0) await stops.pop()();
  };
  try {
    const messagebox = await startMessagebox(dataFolder, (stop) => stops.push(stop));
    for (const [name, step] of isFilled ? [] : Object.entries(fillSteps(messagebox, size))) {
      yield [`fill: ${name}`, { ms: rounded(await timeOf(1, step)) }];
    }
    await writeFile(filledMark, "");
    const props = propsOf(messagebox, size, scratch);
    for (const part of [timePages, timeClientCommands, timeConnectedFleet, timeCalls]) {
      yield* part(messagebox, props, isChosen);
    }
    await stopAll();
    stops.push(props.clear);
    yield* timeServerCommands({ dataFolder, scratch, props, keys: messagebox.keys }, isChosen);
  } finally {
    await stopAll();
  }
}
