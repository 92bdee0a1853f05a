/** Collects the messages that arrive in one turn of the event loop. One cumulative ack for them is a peer's fastest way. */
export function ackingTogether(ackAll) {
  const arrived = [];
  return (message) => {
    if (arrived.push(message) === 1) setImmediate(() => ackAll(arrived.splice(0)));
  };
}
