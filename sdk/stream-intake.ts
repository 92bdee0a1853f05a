import { backOff } from "./backoff.ts";
import { maxPackedItems } from "./batched-call.ts";
import { Echoes } from "./echoes.ts";
import { isPassing } from "./error.ts";
import { MessageService } from "./gen/messagebox/v1/message_service_pb.ts";
import type { Demand, Frame, Intake } from "./intake.ts";
import { randomId } from "./random-id.ts";
import { Receipts } from "./receipts.ts";
import type { Rpc } from "./rpc.ts";

/** A back-end's intake: one Subscribe stream, and acks that go straight to the server. */
export function streamIntake(rpc: Rpc, receipts: Receipts, keptReader: string | undefined): Intake {
  const reader = keptReader || randomId();
  // An ack frees room as soon as it arrives, so frames take turns at two queues, and none waits for the last one's write.
  let [lane, otherLane] = [receipts, new Receipts(rpc, maxPackedItems)];
  return {
    reader,
    async *frames(demand, stopped) {
      for await (const frame of framesOf(rpc, demand, stopped)) {
        [lane, otherLane] = [otherLane, lane];
        yield frame;
      }
    },
    // A group's acks stay in order, or a crash could bring a message back without those behind it.
    callsFor: ({ turn }) => (turn ? receipts : lane),
    // A kept reader id may be a successor's by now, and resumes the rest anyway.
    letGo: async () => keptReader || rpc.call(MessageService.method.release, { reader }),
  };
}

/** The frames of a Subscribe stream that is opened again whenever it breaks or falls silent, until `stopped` fires. */
async function* framesOf(rpc: Rpc, demand: Demand, stopped: AbortSignal): AsyncGenerator<Frame> {
  const echoes = new Echoes();
  for (let failures = 0; !stopped.aborted; failures++) {
    const connection = new AbortController();
    const hangUp = (): void => connection.abort();
    const startWatchdog = () => setTimeout(hangUp, 2 * demand.heartbeatMs);
    stopped.addEventListener("abort", hangUp);
    let isAnswered = false;
    let watchdog = startWatchdog();
    demand.onResume();
    try {
      for await (const frame of rpc.stream(MessageService.method.subscribe, demand.request, connection.signal)) {
        clearTimeout(watchdog);
        failures = 0;
        isAnswered = true;
        yield frame;
        watchdog = startWatchdog();
      }
    } catch (error) {
      if (stopped.aborted) return;
      if (!echoes.explain(error, isAnswered) && !isPassing(error)) throw error;
      // A single failure is most often a server that hands over to another.
      if (failures === 3) demand.onOutage(error);
    } finally {
      clearTimeout(watchdog);
      stopped.removeEventListener("abort", hangUp);
      hangUp();
    }
    await backOff(failures, stopped);
  }
}
