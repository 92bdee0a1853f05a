import { Refusal } from "../base/refusal.ts";
import type { Content } from "./message.ts";
import { ack, type Proof, wrongState } from "./receipt-rules.ts";
import { hasEnded, isWaiting } from "./run.ts";
import type { Answer, Rule, Segment, Step } from "./segment.ts";
import { stepMessages } from "./step-messages.ts";

export type Outcome =
  | { readonly kind: "pending" | "notPickedUp" | "unanswered" }
  | { readonly kind: "answered"; readonly response: Content }
  | { readonly kind: "refused"; readonly refusal: string };

/** Stores the answer and acks. Unlike an ack it is never accepted after the deadline, whose outcome is final. */
export function respond(index: number, proof: Proof, answer: Answer): Rule<Refusal | undefined> {
  return (before, moment) => {
    const { request } = before;
    const step: Step = (run) => {
      const acked = ack(proof)(run, moment);
      if (acked instanceof Refusal) return acked;
      if (!request) return new Refusal("WRONG_STATE", "the message is not a request");
      if (request.answer?.fingerprint === answer.fingerprint) return acked;
      if (request.answer) return new Refusal("ALREADY_ANSWERED", "the request has another response");
      return isWaiting(run) ? acked : wrongState(run);
    };
    const { segment, result } = stepMessages([index], step)(before, moment);
    if (result[0] instanceof Refusal) return { segment, result: result[0] };
    const isFirst = request && !request.answer;
    return { segment: isFirst ? { ...segment, request: { ...request, answer } } : segment, result: undefined };
  };
}

export function outcomeOf({ request, runs: [run] }: Segment): Outcome {
  if (request?.answer) {
    const { response, refusal } = request.answer;
    return response ? { kind: "answered", response } : { kind: "refused", refusal };
  }
  if (run?.timeline.some((event) => event.kind === "died")) {
    const failure = run.timeline.findLast((event) => event.kind === "failed");
    return failure ? { kind: "refused", refusal: failure.error ?? "" } : { kind: "unanswered" };
  }
  if (!run || !hasEnded(run)) return { kind: "pending" };
  return { kind: run.lease || run.state === "acked" ? "unanswered" : "notPickedUp" };
}
