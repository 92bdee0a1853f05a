import { randomBytes } from "node:crypto";
import { metered } from "./processes.ts";

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** The median time of `work` in milliseconds. */
export async function timeOf(runs, work) {
  const times = [];
  for (let run = 0; run < runs; run++) {
    const startedAt = performance.now();
    await work(run);
    times.push(performance.now() - startedAt);
  }
  return median(times);
}

/** Runs `work` for each number below `count`, with `window` under way at once. */
export async function inParallel(count, window, work) {
  let next = 0;
  const lane = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: window }, lane));
}

const noise = randomBytes(8 * 1024 * 1024);

/** Incompressible, and numbered in its first four bytes. */
export function payload(number, size) {
  const start = (number * size) % (noise.length - size);
  const body = Buffer.from(noise.subarray(start, start + size));
  body.writeUInt32BE(number);
  return body;
}

export function numberOf(body) {
  return ((body[0] << 24) | (body[1] << 16) | (body[2] << 8) | body[3]) >>> 0;
}

const maxRunMs = 300_000;

/** Fails if `work` hangs. `describe` says what is missing by then. */
export async function bounded(work, describe) {
  let timer;
  const gaveUp = new Promise((_, reject) => {
    timer = setTimeout(() => reject(new Error(describe())), maxRunMs);
  });
  return Promise.race([work, gaveUp]).finally(() => clearTimeout(timer));
}

/**
 * Sends `count` messages through a queue and closes it. The clock runs from the first post, or for a backlog from
 * the start of reading, until the last ack is confirmed. Fails unless every message arrives.
 *
 * A queue has `post(body)`, `consume(onAcked, onArrived)`, `close()` and `pids`. If `onAcked` is called before an ack
 * is confirmed, it also has `confirmAcks()`.
 */
export async function flow(queue, { count, size, window, isBacklog = false, onArrived }) {
  const seen = new Uint8Array(count);
  let missing = count;
  let onDone;
  const allAcked = new Promise((resolve) => {
    onDone = resolve;
  });
  const onAcked = (body) => {
    const number = numberOf(body);
    if (body.length !== size || seen[number] !== 0) return;
    seen[number] = 1;
    if (--missing === 0) onDone();
  };
  const post = () => inParallel(count, window, (number) => queue.post(payload(number, size)));
  const consume = () => queue.consume(onAcked, onArrived);
  const [prepare, start] = isBacklog ? [post, consume] : [consume, post];
  try {
    await prepare();
    return await metered(queue.pids, count, async () => {
      await bounded(Promise.all([allAcked, start()]), () => `${missing} of ${count} messages never arrived`);
      await queue.confirmAcks?.();
    });
  } finally {
    await queue.close();
  }
}

/** Messages a second. */
export async function throughput(queue, options) {
  return (await flow(queue, options)).rate;
}

/** Runs `sample`, which resolves with a time, `count` times in a row. */
export async function latencies(pids, count, sample) {
  const times = [];
  const { cpu } = await metered(pids, count, () =>
    bounded(
      inParallel(count, 1, async (number) => times.push(await sample(number))),
      () => `call ${times.length + 1} of ${count} never ended`,
    ),
  );
  times.sort((a, b) => a - b);
  return { p50: median(times), p99: times[Math.ceil(0.99 * count) - 1], cpu };
}

/** The same for `work` that is timed from start to end. */
export function durations(pids, count, work) {
  return latencies(pids, count, (number) => timeOf(1, () => work(number)));
}
