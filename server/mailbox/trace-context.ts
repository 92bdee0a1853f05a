/** W3C Trace Context. */
export interface TraceContext {
  readonly traceparent: string;
  readonly tracestate: string;
}

const parent = /^(?!ff)[0-9a-f]{2}-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}$/;
const state = /^[ -~]{0,512}$/;

/** What is malformed is dropped, as the standard asks: a tracer's fault must not cost a message. */
export function toTraceContext(traceparent = "", tracestate = ""): TraceContext | null {
  if (!traceparent || !parent.test(traceparent)) return null;
  return { traceparent, tracestate: state.test(tracestate) ? tracestate : "" };
}
