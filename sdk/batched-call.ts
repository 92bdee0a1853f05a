import type { DescMessage, DescMethodUnary, MessageInitShape } from "@bufbuild/protobuf";
import { Batcher } from "./batcher.ts";
import { isPassing, MessageboxError } from "./error.ts";
import type { Rpc } from "./rpc.ts";
import { type ItemResult, tryBatch } from "./try-batch.ts";

/** Few enough that a refusal of every item still carries each one's reason. */
const maxUnpackedItems = 500;
/** The server's limit. Each mailbox of a call costs a document, so fuller calls cost less. */
export const maxPackedItems = 1000;
/** In characters or bytes. Even at JSON's worst it stays under the limit of a call. */
const maxSize = 1024 * 1024;

/**
 * Turns single items into batch calls, one under way at a time, which keeps them in order. A batch
 * is repeated unchanged until each item has a final result.
 */
export class BatchedCall<Item, Result extends ItemResult> {
  readonly #batcher: Batcher<Item, Result>;
  #lastAddedAt = 0;

  constructor(
    rpc: Rpc,
    method: DescMethodUnary,
    toRequest: (items: Item[]) => MessageInitShape<DescMessage>,
    maxItems = maxUnpackedItems,
    sizeOf?: (item: Item) => number,
  ) {
    this.#batcher = new Batcher<Item, Result>({
      maxItems,
      sendsFirst: true,
      maxBytes: maxSize,
      bytesOf: sizeOf,
      overflow: () =>
        new MessageboxError("OVERLOADED", "too many calls wait to be sent; await some of them first", true),
      run: (items) => send<Result>(rpc, method, toRequest(items), items.length, this.#lastAddedAt + rpc.retryForMs),
    });
  }

  add(item: Item): Promise<Result> {
    this.#lastAddedAt = performance.now();
    return this.#batcher.add(item);
  }

  flushed(): Promise<void> {
    return this.#batcher.flushed();
  }
}

async function send<Result extends ItemResult>(
  rpc: Rpc,
  method: DescMethodUnary,
  request: MessageInitShape<DescMessage>,
  count: number,
  giveUpAt: number,
): Promise<(Result | MessageboxError)[]> {
  let outcomes: (Result | MessageboxError)[] = [];
  const attempt = async (): Promise<void> => {
    const latest = await tryBatch<Result>(rpc, method, request, count).catch((error: MessageboxError) =>
      new Array<MessageboxError>(count).fill(error),
    );
    outcomes = latest.map((outcome, index) => {
      const earlier = outcomes[index];
      // Only a success is final: an item that was refused is sent again with the rest, and may then be stored.
      return earlier && !(earlier instanceof MessageboxError) ? earlier : outcome;
    });
    const passing = outcomes.find(isPassing);
    if (passing) throw passing;
  };
  // When the retries run out, `outcomes` has each item's last error.
  await rpc.retry(attempt, undefined, giveUpAt).catch(() => {});
  return outcomes;
}
