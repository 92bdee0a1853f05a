import { onTestFinished } from "vitest";

/** Opens a Subscribe stream on a generated client, and reads it only as far as the test asks. */
export async function openStream(client, request) {
  const connection = new AbortController();
  onTestFinished(() => connection.abort());
  const frames = client.subscribe(request, { signal: connection.signal })[Symbol.asyncIterator]();
  const nextFrame = async () => (await frames.next()).value.deliveries;
  const pending = await nextFrame();
  return {
    nextFrame,
    close: () => connection.abort(),
    /** The next `count` deliveries, across frames and heartbeats. */
    async take(count) {
      while (pending.length < count) pending.push(...(await nextFrame()));
      return pending.splice(0, count);
    },
    /** Reads on until the server ends the stream, and gives its error and whatever came before. */
    async ending() {
      try {
        for (;;) pending.push(...(await nextFrame()));
      } catch (error) {
        return { message: error.rawMessage, deliveries: pending };
      }
    },
  };
}

export function bodies(deliveries) {
  return deliveries.map(({ message }) => message.body.value);
}
