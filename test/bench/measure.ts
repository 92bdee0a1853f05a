import { randomBytes } from "node:crypto";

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

const maxRunMs = 180_000;

/** Messages a second, from the first post to the last ack. Fails unless every message arrives. */
export async function throughput(queue, { count, size, window }) {
  const seen = new Uint8Array(count);
  let missing = count;
  let onDone;
  let timer;
  const allAcked = new Promise((resolve, reject) => {
    onDone = resolve;
    timer = setTimeout(() => reject(new Error(`${missing} of ${count} messages never arrived`)), maxRunMs);
  });
  await queue.consume((body) => {
    const number = new DataView(body.buffer, body.byteOffset).getUint32(0);
    if (body.length !== size || seen[number]) return;
    seen[number] = 1;
    if (--missing === 0) onDone();
  });
  const startedAt = performance.now();
  try {
    await Promise.all([allAcked, inParallel(count, window, (number) => queue.post(payload(number, size)))]);
    return count / ((performance.now() - startedAt) / 1000);
  } finally {
    clearTimeout(timer);
    await queue.close();
  }
}
