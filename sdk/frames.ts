import type { MessageInitShape } from "@bufbuild/protobuf";
import { backOff } from "./backoff.ts";
import { isPassing, MessageboxError } from "./error.ts";
import {
  MessageService,
  type SubscribeRequestSchema,
  type SubscribeResponse,
} from "./gen/messagebox/v1/message_service_pb.ts";
import type { Rpc } from "./rpc.ts";

export interface FrameSource {
  /** Called for each connection. */
  request(): MessageInitShape<typeof SubscribeRequestSchema>;
  readonly heartbeatMs: number;
  /** Called once for each outage. */
  onOutage(error: unknown): void;
}

/** Bounded, so that two programs with one reader id do not take it from each other for ever. */
const maxAbandoned = 3;

/** The frames of a Subscribe stream that is opened again whenever it breaks or falls silent, until `stopped` fires. */
export async function* framesOf(
  rpc: Rpc,
  source: FrameSource,
  stopped: AbortSignal,
): AsyncGenerator<SubscribeResponse> {
  // A request that was given up may still reach the server, and then supersedes the one that replaced it.
  let abandoned = 0;
  for (let failures = 0; !stopped.aborted; failures++) {
    const connection = new AbortController();
    const hangUp = (): void => connection.abort();
    const startWatchdog = () => setTimeout(hangUp, 2 * source.heartbeatMs);
    stopped.addEventListener("abort", hangUp);
    let isAnswered = false;
    let watchdog = startWatchdog();
    try {
      for await (const frame of rpc.stream(MessageService.method.subscribe, source.request(), connection.signal)) {
        clearTimeout(watchdog);
        failures = 0;
        isAnswered = true;
        yield frame;
        watchdog = startWatchdog();
      }
    } catch (error) {
      if (stopped.aborted) return;
      const isOwnEcho = error instanceof MessageboxError && error.reason === "SUPERSEDED" && abandoned-- > 0;
      if (!isPassing(error) && !isOwnEcho) throw error;
      if (!isAnswered && !isOwnEcho) abandoned = Math.min(abandoned + 1, maxAbandoned);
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
