import { median, throughput } from "./measure.ts";

const window = 1000;
const workloads = [
  { size: 256, count: 250_000 },
  { size: 1024, count: 150_000 },
];

/** Post, deliver and ack on one queue. The two take turns, after a round each that is not counted. */
export async function versus(messagebox, peer, rounds) {
  const rows = {};
  for (const { size, count } of workloads) {
    const rates = new Map([messagebox, peer].map((system) => [system, []]));
    for (let round = 0; round <= rounds; round++) {
      for (const [system, measured] of rates) {
        const queue = await system.open(`bench-${size}-${round}`, window);
        const rate = await throughput(queue, { count, size, window });
        if (round > 0) measured.push(Math.round(rate));
      }
    }
    const columns = [...rates].map(([{ name }, all]) => [
      name,
      `${median(all)} (${Math.min(...all)} to ${Math.max(...all)})`,
    ]);
    const ratio = median(rates.get(messagebox)) / median(rates.get(peer));
    rows[`${size} B`] = { ...Object.fromEntries(columns), ratio: Number(ratio.toFixed(2)) };
  }
  return { title: `Messages a second, ${window} in flight: median and range of ${rounds} rounds`, rows };
}
