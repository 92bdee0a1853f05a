import { Metadata, ServerInterceptingCall, type ServerInterceptor } from "@grpc/grpc-js";
import { Refusal } from "../base/refusal.ts";
import type { Place } from "../rpc/admission.ts";
import { correlationHeader, correlationIdFrom, type Gateway, keylessMethod } from "../rpc/gateway.ts";
import { textOf, toStatus } from "./grpc-metadata.ts";
import type { Patience } from "./patience.ts";

/** grpc-js has one size limit for all calls, so what strangers can make it buffer is bounded by number. */
const maxKeylessBodies = 32;
/** So that strangers who never finish a body cannot keep those places. */
const keylessBodyMs = 5000;

/** Holds back a call's body until its key is checked, and gives the call its correlation id. */
export function checkKeyFirst(gateway: Gateway, { requestMs }: Patience): ServerInterceptor {
  const keylessBodies = new Set<NodeJS.Timeout>();
  const busy = () => toStatus(new Refusal("OVERLOADED", "too many calls without a key are arriving; try again"));

  const tooSlow = () => toStatus(new Refusal("UNAVAILABLE", "the request took too long to arrive"));
  return ({ path }, call) => {
    const name = path.slice(path.lastIndexOf("/") + 1);
    const isKeyless = name === keylessMethod.name || path.startsWith("/grpc.health.v1.Health/");
    let correlationId = "";
    let deadline: NodeJS.Timeout | undefined;
    let place: Place | undefined;
    let isOver = false;
    const withId = (metadata: Metadata): Metadata => {
      metadata.set(correlationHeader, correlationId);
      return metadata;
    };
    const bodyIsOver = (): void => {
      if (deadline) keylessBodies.delete(deadline);
      clearTimeout(deadline);
      place?.leave();
      isOver = true;
    };

    const gated: ServerInterceptingCall = new ServerInterceptingCall(call, {
      start: (listen) =>
        listen({
          onReceiveMetadata(metadata, next) {
            correlationId = correlationIdFrom(textOf(metadata, correlationHeader));
            if (!isKeyless) {
              deadline = setTimeout(() => gated.sendStatus(tooSlow()), requestMs);
              gateway.admit(textOf(metadata, "authorization"), name, correlationId).then(
                (admitted) => {
                  place = admitted;
                  if (isOver) place.leave();
                  next(withId(metadata));
                },
                (error: unknown) => gated.sendStatus(toStatus(error)),
              );
            } else if (keylessBodies.size < maxKeylessBodies) {
              deadline = setTimeout(() => gated.sendStatus(busy()), keylessBodyMs);
              keylessBodies.add(deadline);
              next(withId(metadata));
            } else {
              gated.sendStatus(busy());
            }
          },
          onReceiveHalfClose(next) {
            bodyIsOver();
            next();
          },
          onCancel: bodyIsOver,
        }),
      sendStatus(status, next) {
        bodyIsOver();
        next({ ...status, metadata: withId(status.metadata ?? new Metadata()) });
      },
    });
    return gated;
  };
}
