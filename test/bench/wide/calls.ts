import { adminCalls } from "./admin-calls.ts";
import { endpointCalls } from "./endpoint-calls.ts";
import { mailboxCalls } from "./mailbox-calls.ts";
import { messageCalls } from "./message-calls.ts";
import { timeRow } from "./time-row.ts";

/** Each name starts with that of its call. Those that read come first, since posts add to the data. */
export const calls = { ...mailboxCalls, ...adminCalls, ...endpointCalls, ...messageCalls };

const protocols = { gRPC: "grpc", "gRPC-web": "grpc-web", JSON: "connect" };

/** Yields a row for each chosen call, with a column for each protocol. */
export async function* timeCalls(messagebox, props, isChosen) {
  const columns = Object.entries(protocols).map(([column, protocol]) => {
    const [admin, backend, device] = ["admin", "backend", "device"].map((role) => messagebox.client(role, protocol));
    return [column, { admin, backend, device, props, protocol }];
  });
  for (const [name, row] of Object.entries(calls).filter(([name]) => isChosen(name))) {
    let shared;
    /** For a costly preparation that all runs of the row can use. */
    const once = (prepare) => (shared ??= prepare());
    const times = {};
    for (const [column, given] of columns) {
      times[column] = await timeRow(() => row({ ...given, once }), props, { maxRuns: 9, budgetMs: 250 });
    }
    yield [name, times];
  }
}
