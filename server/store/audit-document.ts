/** One call by which an admin or a topic manager has changed something, or tried to. */
export interface AuditDocument {
  /** A stamp, so that ids sort by time. */
  _id: string;
  account: string;
  /** The caller's. */
  site: string;
  caller: string;
  call: string;
  /** As JSON. */
  request: string;
  correlationId: string;
  /** `OK` or an error's reason. Empty until the call has ended. */
  outcome: string;
  removeAt: Date;
}
