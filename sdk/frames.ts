import type { MessageInitShape } from "@bufbuild/protobuf";
import { backOff } from "./backoff.ts";
import { isPassing } from "./error.ts";
import type { Delivery } from "./gen/messagebox/v1/message_pb.ts";
import { MessageService, type SubscribeRequestSchema } from "./gen/messagebox/v1/message_service_pb.ts";
import type { Rpc } from "./rpc.ts";

export interface FrameSource {
  /** Called for each connection. */
  request(): MessageInitShape<typeof SubscribeRequestSchema>;
  readonly heartbeatMs: number;
  /** Called once for each outage. */
  onOutage(error: unknown): void;
}

/** The frames of a Subscribe stream that is opened again whenever it breaks or falls silent, until `stopped` fires. */
export async function* framesOf(rpc: Rpc, source: FrameSource, stopped: AbortSignal): AsyncGenerator<Delivery[]> {
  for (let failures = 0; !stopped.aborted; failures++) {
    const connection = new AbortController();
    const hangUp = (): void => connection.abort();
    const startWatchdog = () => setTimeout(hangUp, 2 * source.heartbeatMs);
    stopped.addEventListener("abort", hangUp);
    let watchdog = startWatchdog();
    try {
      for await (const { deliveries } of rpc.stream(
        MessageService.method.subscribe,
        source.request(),
        connection.signal,
      )) {
        clearTimeout(watchdog);
        failures = 0;
        yield deliveries;
        watchdog = startWatchdog();
      }
    } catch (error) {
      if (stopped.aborted) return;
      if (!isPassing(error)) throw error;
      // A single failure is most often a server that hands over to another.
      if (failures === 3) source.onOutage(error);
    } finally {
      clearTimeout(watchdog);
      stopped.removeEventListener("abort", hangUp);
      hangUp();
    }
    await backOff(failures, stopped);
  }
}
