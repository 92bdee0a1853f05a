// An app on the built SDK, whose process a test can kill or freeze, and whose date it can set.
import { readSync } from "node:fs";
import { fileStorage, openDevice } from "@messagebox/sdk";

const trueNow = Date.now;
let wrongByMs = 0;
Date.now = () => trueNow() + wrongByMs;

let device;
const handled = [];
const commands = {
  async open({ folder, dateWrongByMs = 0, ...options }) {
    wrongByMs = dateWrongByMs;
    device = await openDevice({ ...options, storage: fileStorage(folder) });
  },
  post: async (...args) => (await device.post(...args)).id,
  status: () => device.status,
  subscribe: (topic) => device.subscribe(topic, (message) => handled.push(message.text()), { onError() {} }).ready,
  handled: () => handled,
  wake: () => device.wake(),
  setDateBy(ms) {
    wrongByMs += ms;
  },
  freeze() {},
};

process.on("message", async ({ command, args }) => {
  try {
    const result = await commands[command](...args);
    process.send({ result }, () => command === "freeze" && sleepUntilThawed(...args));
  } catch (error) {
    process.send({ error: `${error.reason}: ${error.message}` });
  }
});

/** As when a device sleeps: nothing runs, and only the date moves on. */
function sleepUntilThawed(ms) {
  readSync(0, Buffer.alloc(1));
  wrongByMs += ms;
}
