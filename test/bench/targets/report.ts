import { formatTable } from "../../../server/cli/terminal/table.ts";

const roles = ["client", "server", "mongod", "broker"];
const shown = (value) => (Number.isFinite(value) ? value.toLocaleString("en") : "");

function printTable(text, title, head, rows) {
  text.log(`\n${title}\n${formatTable([head, ...rows])}`);
}

export function printReport(text, verdicts, notes) {
  printTable(
    text,
    "Each trial, with its microseconds of CPU for one message, call or device",
    ["Workload", "Trial", "Median", "Range", "Ratio", "Rounds", ...roles],
    verdicts.flatMap(({ name, unit, trials }) =>
      trials.map((trial, index) => [
        index === 0 ? `${name}, ${unit}` : "",
        trial.name,
        shown(trial.median),
        `${shown(trial.min)} to ${shown(trial.max)}`,
        index === 0 ? "" : shown(trial.ratio),
        shown(trial.rounds),
        ...roles.map((role) => shown(trial.cpuMicroseconds[role])),
      ]),
    ),
  );
  printTable(
    text,
    "Targets",
    ["Workload", "Figure", "Goal", "Target", "Ratio", "Met"],
    verdicts.map(({ what, figure, unit, goal, target, ratio, met }) => [
      what,
      `${shown(figure)} ${unit}`,
      goal,
      shown(target),
      shown(ratio),
      met === null ? "not judged" : met ? "yes" : "NO",
    ]),
  );
  for (const note of notes) text.log(`\n${note}`);
}
