import type { Body } from "./content.ts";
import type { Delivery } from "./delivery.ts";
import type { Handler } from "./subscription.ts";

/** What it returns is the response, unless it has called `respond` or `refuse` itself. Throwing counts a failure. */
export type Responder = (request: Delivery) => Body;

export function toHandler(responder: Responder): Handler {
  return async (request) => {
    const response = await responder(request);
    if (request.isRequest && !request.settling) await request.respond(response);
  };
}
