import type { DescMessage, DescMethodUnary, MessageInitShape } from "@bufbuild/protobuf";
import { ConnectError } from "@connectrpc/connect";
import { fromWireError, MessageboxError, toMessageboxError } from "./error.ts";
import type { Error as WireError } from "./gen/messagebox/v1/error_pb.ts";
import type { Rpc } from "./rpc.ts";

export interface ItemResult {
  error?: WireError;
}

/** One try of a batch call. Gives each item's outcome, and throws if the server gave none. */
export async function tryBatch<Result extends ItemResult>(
  rpc: Rpc,
  method: DescMethodUnary,
  request: MessageInitShape<DescMessage>,
  count: number,
): Promise<(Result | MessageboxError)[]> {
  let failure: MessageboxError | undefined;
  const reply = await rpc.call(method, request).catch((error: unknown) => {
    failure = toMessageboxError(error);
    return failure.cause instanceof ConnectError ? failure.cause.findDetails(method.output)[0] : undefined;
  });
  const results = (reply as { results?: Result[] } | undefined)?.results;
  if (results?.length !== count) throw failure ?? new MessageboxError("UNAVAILABLE", "the reply lacks results", true);
  return results.map((result) => {
    if (!result.error) return result;
    const error = fromWireError(result.error);
    // A long list of refusals comes without its texts.
    return !result.error.message && error.reason === failure?.reason ? failure : error;
  });
}
