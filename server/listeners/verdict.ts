import { STATUS_CODES } from "node:http";
import { day } from "../base/clock.ts";
import { attempt } from "../base/refusal.ts";

export interface Refused {
  readonly error: string;
  /** It counts a failure and is tried again, where it would otherwise be dead at once. */
  readonly retry: boolean;
}

/** What a listener's response means for the messages of its request. */
export type Verdict =
  | {
      readonly kind: "accepted";
      readonly irrelevant: ReadonlySet<string>;
      readonly refused: ReadonlyMap<string, Refused>;
    }
  /** The request itself will never do. */
  | { readonly kind: "unfit"; readonly error: string }
  | { readonly kind: "down"; readonly error: string; readonly retryAfterMs: number };

/** Too large, unprocessable, headers too large. Any other refusal may as well be a wrong URL or secret. */
const unfitStatuses = new Set([413, 422, 431]);
const maxRetryAfterMs = day;

export function down(error: string, retryAfterMs = 0): Verdict {
  return { kind: "down", error, retryAfterMs };
}

/** The response's body is never quoted, since whoever reads the error may have no right to it. */
export function verdictOfFailure(status: number, retryAfter: string): Verdict {
  const hint = status >= 300 && status < 400 ? "; redirects are not followed" : "";
  const error = `the listener answered ${status} ${STATUS_CODES[status] ?? ""}`.trim() + hint;
  if (unfitStatuses.has(status)) return { kind: "unfit", error };
  const waitMs = /^\d+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - Date.now();
  return down(error, Math.min(waitMs || 0, maxRetryAfterMs));
}

/** Any body will do. But marks that cannot be read must not pass for an ack of what the listener refused. */
export function verdictOfSuccess(body: string, ids: ReadonlySet<string>): Verdict {
  const reply = attempt(() => JSON.parse(body));
  const [irrelevant, refused] = ["irrelevant", "refused"].map((field) => marksIn(reply?.[field] ?? [], ids));
  if (!irrelevant || !refused) {
    return down('"irrelevant" and "refused" in the response must be lists of message ids from its request');
  }
  return { kind: "accepted", irrelevant: new Set(irrelevant.keys()), refused };
}

function marksIn(list: unknown, ids: ReadonlySet<string>): Map<string, Refused> | undefined {
  if (!Array.isArray(list)) return undefined;
  const marks = new Map<string, Refused>();
  for (const entry of list) {
    const { id, error, retry } = typeof entry === "string" ? { id: entry, error: "", retry: false } : (entry ?? {});
    if (!ids.has(id)) return undefined;
    marks.set(id, { error: (typeof error === "string" && error) || "the listener refused it", retry: retry === true });
  }
  return marks;
}
