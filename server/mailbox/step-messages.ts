import { Refusal } from "../base/refusal.ts";
import { keepOrder, takenOutOfTurn } from "./order-rules.ts";
import type { Moment, Run } from "./run.ts";
import { indexesOf, messageNotFound, type Rule, type Segment, type Step, type Stepped, withRuns } from "./segment.ts";

/** By index, 1 for each message that a step is for. */
type Chosen = Uint8Array;

/** Applies a step to the messages at `indexes`, splitting runs so that their neighbours stay as they are. */
export function stepMessages(indexes: readonly number[], step: Step): Rule<(Stepped | Refusal)[]> {
  return (before, moment) => {
    const chosen: Chosen = new Uint8Array(before.sizes.length);
    for (const index of indexes) chosen[index] = 1;
    const outcomes = new Array<Stepped | Refusal | undefined>(chosen.length);
    let segment = stepRuns(before, chosen, step, moment, outcomes);
    const early = before.group ? takenOutOfTurn(before, segment).flatMap(indexesOf) : [];
    if (early.length > 0) {
      const refusal = new Refusal("WRONG_STATE", "the message waits behind an earlier one of its group");
      for (const index of early) {
        if (chosen[index]) outcomes[index] = refusal;
        chosen[index] = 0;
      }
      segment = stepRuns(before, chosen, step, moment, outcomes);
    }
    return {
      segment: keepOrder(segment, moment),
      result: indexes.map((index) => outcomes[index] ?? messageNotFound()),
    };
  };
}

function stepRuns(
  segment: Segment,
  chosen: Chosen,
  step: Step,
  moment: Moment,
  outcomes: (Stepped | Refusal | undefined)[],
): Segment {
  const runs: Run[] = [];
  for (const run of segment.runs) {
    let first = run.from;
    while (first < run.to && !chosen[first]) first += 1;
    if (first === run.to || run.forgetAt <= moment.now) {
      runs.push(run);
      continue;
    }
    const next = step(run, moment);
    const outcome = next instanceof Refusal ? next : { run: next, changed: next !== run };
    for (let index = first; index < run.to; index++) if (chosen[index]) outcomes[index] = outcome;
    runs.push(...(next instanceof Refusal || next === run ? [run] : split(run, next, chosen)));
  }
  return withRuns(segment, runs);
}

function split(before: Run, after: Run, chosen: Chosen): Run[] {
  const pieces: Run[] = [];
  let from = before.from;
  for (let to = from + 1; to <= before.to; to++) {
    if (to < before.to && chosen[to] === chosen[from]) continue;
    pieces.push({ ...(chosen[from] ? after : before), from, to });
    from = to;
  }
  return pieces;
}
