import { connect } from "node:http2";
import { MessageState, paginate } from "@messagebox/sdk";
import { subscribeToFeed } from "../../support/fleet.ts";
import { inParallel, payload } from "../measure.ts";
import { deviceName, keyOf, mebibyte } from "./fill.ts";
import { rounded } from "./time-row.ts";

const name = "fleet: 1 MiB to a hundredth of the devices, until all have it on their streams";
/** These streams never ack, so once a lease has ended they would be sent the body again. */
const maxWaitMs = 60_000;

export async function* timeConnectedFleet(messagebox, { size }, isChosen) {
  if (!isChosen(name)) return;
  // The last ones, which subscribe to nothing, so that no other large body waits in their feeds.
  const devices = Array.from({ length: size.devices / 100 }, (_, number) => deviceName(size.devices - 1 - number));
  const sessions = Array.from({ length: Math.ceil(devices.length / 100) }, () => connect(messagebox.urls.grpcUrl));
  let timer;
  let ms;
  try {
    const arrivals = [];
    await inParallel(devices.length, 200, async (number) => {
      const stream = await subscribeToFeed(sessions[number % sessions.length], keyOf(devices[number]));
      arrivals.push(bytesFrom(stream, mebibyte));
    });
    const startedAt = performance.now();
    await messagebox.client("backend").send(devices, payload(0, mebibyte), { ref: "streamed" });
    const late = new Promise((_, reject) => {
      timer = setTimeout(() => reject(new Error("not every device got the publication")), maxWaitMs);
    });
    await Promise.race([Promise.all(arrivals), late]);
    ms = rounded(performance.now() - startedAt);
  } finally {
    clearTimeout(timer);
    for (const session of sessions) session.destroy();
  }
  yield [name, { ms, "peak MiB": await messagebox.memory("VmHWM") }];

  const { mailbox } = messagebox.admin;
  await forceOnLeased(mailbox, "streamed", mailbox.deleteMessages);
  await forceOnLeased(mailbox, "to all", mailbox.releaseMessages);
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

async function forceOnLeased(mailbox, ref, call) {
  const request = { filter: { states: [MessageState.LEASED], ref }, pageSize: 1000 };
  for await (const { messages } of paginate(mailbox.listMessages, request)) {
    const ids = messages.map(({ message }) => message.id);
    if (ids.length > 0) await call({ ids, force: true });
  }
}
