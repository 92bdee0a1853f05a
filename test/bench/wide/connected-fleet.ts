import { connect } from "node:http2";
import { subscribeToFeed } from "../../support/fleet.ts";
import { inParallel, payload } from "../measure.ts";
import { deviceName, keyOf, mebibyte } from "./fill.ts";
import { rounded } from "./time-row.ts";

const name = "fleet: 1 MiB to a tenth of the devices, until all have it on their streams";
const maxWaitMs = 300_000;

/** It must come before any other row publishes 1 MiB, or the streams would count that one. */
export async function* timeConnectedFleet(messagebox, { size }, isChosen) {
  if (!isChosen(name)) return;
  const count = size.devices / 10;
  const sessions = Array.from({ length: Math.ceil(count / 100) }, () => connect(messagebox.urls.grpcUrl));
  let timer;
  try {
    const arrivals = [];
    await inParallel(count, 200, async (number) => {
      const stream = await subscribeToFeed(sessions[number % sessions.length], keyOf(deviceName(number)));
      arrivals.push(bytesFrom(stream, mebibyte));
    });
    const startedAt = performance.now();
    await messagebox.client("backend").publish("news", payload(0, mebibyte));
    const late = new Promise((_, reject) => {
      timer = setTimeout(() => reject(new Error("not every device got the publication")), maxWaitMs);
    });
    await Promise.race([Promise.all(arrivals), late]);
    yield [name, { ms: rounded(performance.now() - startedAt), "peak MiB": await messagebox.memory("VmHWM") }];
  } finally {
    clearTimeout(timer);
    for (const session of sessions) session.destroy();
  }
}

function bytesFrom(stream, wanted) {
  let bytes = 0;
  return new Promise((resolve) =>
    stream.on("data", ({ length }) => {
      bytes += length;
      if (bytes >= wanted) resolve();
    }),
  );
}
