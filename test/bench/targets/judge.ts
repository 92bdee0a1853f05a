import { median } from "../measure.ts";

const units = { rate: "a second", p50: "ms", p99: "ms", ms: "ms", mebibytes: "MiB", percent: "% of a core" };

const rounded = (value) => (value >= 1000 ? Math.round(value) : Number(value.toPrecision(3)));

/**
 * One workload's verdict. `figure` and `target` are in `unit`. Where the basis was not measured, as without peers,
 * `target`, `ratio` and `met` are null.
 */
export function judge({ name, what, trial, field, basis, atLeast, atMost, shown = [] }, results) {
  const medianOf = (each, key) => median(results.get(each).map((result) => result[key]));
  const bound = atLeast ?? atMost;
  const figure = medianOf(trial, field);
  const isJudged = !basis || basis.trials.every((each) => results.has(each));
  const base = basis && isJudged ? basis.combine(basis.trials.map((each) => medianOf(each, basis.field))) : 1;
  const others = [...(basis?.trials ?? []), ...shown].filter((each) => each !== trial && results.has(each));
  return {
    name,
    what,
    figure: rounded(figure),
    unit: units[field],
    goal: `${atLeast ? "at least" : "at most"} ${bound}${basis ? `x ${basis.label}` : ` ${units[field]}`}`,
    target: isJudged ? rounded(bound * base) : null,
    ratio: basis && isJudged ? rounded(figure / base) : null,
    met: isJudged ? (atLeast ? figure >= bound * base : figure <= bound * base) : null,
    trials: [trial, ...others].map((each) => summarise(each.name, results.get(each), field, figure)),
  };
}

/** `ratio` is the workload's figure to this trial's median. */
function summarise(name, rounds, field, figure) {
  const values = rounds.map((result) => result[field]);
  const cpuOf = (role) => [role, rounded(median(rounds.map(({ cpu }) => cpu[role])))];
  return {
    name,
    median: rounded(median(values)),
    ratio: rounded(figure / median(values)),
    min: rounded(Math.min(...values)),
    max: rounded(Math.max(...values)),
    rounds: rounds.length,
    cpuMicroseconds: Object.fromEntries(Object.keys(rounds[0].cpu).map(cpuOf)),
  };
}
