import { MessageboxError, type Reason } from "@messagebox/sdk";

export function hasReason(error: unknown, ...reasons: Reason[]): boolean {
  return error instanceof MessageboxError && reasons.includes(error.reason);
}
