import { Content } from "./content.ts";
import { type Reason, RequestError } from "./error.ts";
import { type GetResponseResponse, Outcome, type RequestResponse } from "./gen/messagebox/v1/message_service_pb.ts";

const failures: Partial<Record<Outcome, [Reason, string]>> = {
  [Outcome.PENDING]: ["PENDING", "the request has no response yet"],
  [Outcome.REFUSED]: ["REFUSED", "the responder refused the request"],
  [Outcome.NOT_PICKED_UP]: ["NOT_PICKED_UP", "no responder took the request before its deadline"],
};

/** The response, or else a `RequestError` that says why there is none. */
export function responseOf({ id, outcome, response, refusal }: RequestResponse | GetResponseResponse): Content {
  if (response) return new Content(response);
  const [reason, message] = failures[outcome] ?? [
    "UNANSWERED",
    "a responder took the request and did not answer in time",
  ];
  throw new RequestError(id, reason, refusal || message);
}
