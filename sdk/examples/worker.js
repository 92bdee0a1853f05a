// A back-end for the scanner page: books each pick, and tells the scanner.
//
//   MESSAGEBOX_KEY=BACKEND_KEY node worker.js
import { connect } from "@messagebox/sdk";

const erp = connect({ url: process.env.MESSAGEBOX_URL ?? "http://127.0.0.1:8471", key: process.env.MESSAGEBOX_KEY });

const worker = erp.subscribe("picks", async (pick) => {
  console.log(`${pick.sender} picked ${pick.text()} at ${pick.createTime.toISOString()}`);
  // Should this worker die before its ack, the pick comes again, and the key keeps the answer single.
  await erp.send(pick.sender, `Booked ${pick.text()}`, { key: pick.id });
});

for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => worker.stop());
await worker.closed.finally(() => erp.close());
