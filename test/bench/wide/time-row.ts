import { median } from "../measure.ts";

export const rounded = (ms) => Number(ms.toFixed(ms < 100 ? 1 : 0));

/**
 * A row prepares one run and returns the work to time. This gives the median in milliseconds of as many runs as fit
 * the budget, and at least of one.
 */
export async function timeRow(prepare, props, { maxRuns, budgetMs }) {
  const times = [];
  const endAt = performance.now() + budgetMs;
  do {
    try {
      const work = await prepare();
      const startedAt = performance.now();
      await work();
      times.push(performance.now() - startedAt);
    } finally {
      await props.clear();
    }
  } while (times.length < maxRuns && performance.now() < endAt);
  return rounded(median(times));
}

/** A row's name is that of a call or command, and after a comma that of the case. */
export const subjectOf = (name) => name.split(",")[0];
