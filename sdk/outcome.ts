import { Content } from "./content.ts";
import { isPassing, MessageboxError, type Reason, RequestError } from "./error.ts";
import { type GetResponseResponse, Outcome, type RequestResponse } from "./gen/messagebox/v1/message_service_pb.ts";
import type { Rpc } from "./rpc.ts";
import { type Ask, retryWaiting } from "./waiting-call.ts";

const failures: Partial<Record<Outcome, [Reason, string]>> = {
  [Outcome.PENDING]: ["PENDING", "the request has no response yet"],
  [Outcome.REFUSED]: ["REFUSED", "the responder refused the request"],
  [Outcome.NOT_PICKED_UP]: ["NOT_PICKED_UP", "no responder took the request before its deadline"],
};

type Reply = RequestResponse | GetResponseResponse;

/** More than two clocks drift apart over the longest wait. */
const clockSlackMs = 250;

/** The response, or else a `RequestError` that says why there is none. It keeps trying for as long as the wait. */
export async function awaitResponse(
  rpc: Rpc,
  waitMs: number,
  signal: AbortSignal | undefined,
  ask: Ask<Reply>,
): Promise<Content> {
  const until = performance.now() + waitMs;
  let pending: Reply | undefined;
  const askUntilDue: Ask<Reply> = async (...call) => {
    const reply = await ask(...call);
    if (reply.outcome !== Outcome.PENDING || performance.now() > until - clockSlackMs) return reply;
    // A server that stops answers early.
    pending = reply;
    throw new MessageboxError("UNAVAILABLE", "the server is stopping", true);
  };
  const reply = await retryWaiting(rpc, waitMs, signal, askUntilDue, waitMs > 0 ? until : undefined).catch(
    (error: unknown) => {
      if (pending && isPassing(error)) return pending;
      throw error;
    },
  );
  return responseOf(reply);
}

function responseOf({ id, outcome, response, refusal }: Reply): Content {
  if (response) return new Content(response);
  const [reason, message] = failures[outcome] ?? [
    "UNANSWERED",
    "a responder took the request and did not answer in time",
  ];
  throw new RequestError(id, reason, refusal || message);
}
