import type { Handler, SubscribeOptions, Subscription } from "../../../sdk/node.ts";
import { asError } from "../../base/refusal.ts";
import { stopSignal } from "../stop-signal.ts";
import { note } from "../terminal/output.ts";

export interface Following {
  subscribe(handler: Handler, onError: SubscribeOptions["onError"]): Subscription;
  /** If it throws, the message goes back with no failure counted, and the command ends. */
  readonly handle: Handler;
  /** Ends after this many messages. */
  readonly count: number | undefined;
  /** Said once the server has accepted the subscription. */
  readonly greeting: string;
}

/** Handles messages until Ctrl-C, the count, or a failure. */
export async function follow({ subscribe, handle, count, greeting }: Following): Promise<void> {
  let started = 0;
  let failure: unknown;
  const handler: Handler = async (delivery) => {
    if (++started === count) void subscription.stop();
    try {
      await handle(delivery);
    } catch (error) {
      failure ??= error;
      void subscription.stop();
      await delivery.release();
    }
  };
  const subscription = subscribe(handler, (error, delivery) => {
    // What ends the subscription is reported by `closed`.
    if (delivery) note(`Message ${delivery.id} may come again: ${asError(error).message}`);
    else if ((error as { retryable?: boolean }).retryable) note(`Still trying: ${asError(error).message}`);
  });
  void stopSignal().then(() => subscription.stop());
  subscription.ready.then(
    () => note(`${greeting} Ctrl-C stops.`),
    () => {},
  );
  await subscription.closed;
  if (failure) throw failure;
}
