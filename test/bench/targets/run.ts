import { mkdtemp, rm } from "node:fs/promises";
import { join } from "node:path";
import { withStops } from "../stops.ts";
import { judge } from "./judge.ts";
import { stages } from "./workloads.ts";

const defaultRounds = 3;

/** Runs the named workloads. Returns the verdict on each, and what the systems say of how they are set up. */
export async function runWorkloads(names, { folder, rounds, scale, peers }) {
  const bench = { folder, scaled: (count) => Math.ceil(count * scale) };
  const verdicts = [];
  const notes = new Set();
  for (const stage of stages) {
    const workloads = stage.workloads.filter(({ name }) => names.includes(name));
    if (workloads.length === 0) continue;
    console.error(workloads.map(({ name }) => name).join(", "));
    const trials = [...new Set(workloads.flatMap(trialsOf))].filter(({ isPeer }) => peers || !isPeer);
    const counted = Math.min(rounds ?? stage.maxDefaultRounds ?? defaultRounds, stage.maxRounds ?? Infinity);
    const results = await withStops(async (onStop) => {
      const systems = await startSystems(trials, bench, onStop);
      for (const { note } of systems.values()) if (note) notes.add(note);
      return takeTurns(trials, systems, bench, stage.warmUp, counted);
    });
    verdicts.push(...workloads.map((workload) => judge(workload, results)));
  }
  return { verdicts, notes: [...notes] };
}

function trialsOf({ trial, basis, shown = [] }) {
  return [trial, ...(basis?.trials ?? []), ...shown];
}

async function startSystems(trials, bench, onStop) {
  const folder = await mkdtemp(join(bench.folder, "stage-"));
  onStop(() => rm(folder, { recursive: true, force: true }));
  const systems = new Map();
  for (const { start } of trials) {
    if (!systems.has(start)) systems.set(start, await start(join(folder, start.name), onStop, bench));
  }
  return systems;
}

/** Returns each trial's results, one for each counted round. */
async function takeTurns(trials, systems, bench, warmUp, rounds) {
  const results = new Map(trials.map((trial) => [trial, []]));
  for (let round = warmUp ? 0 : 1; round <= rounds; round++) {
    for (const trial of trials) {
      const startedAt = performance.now();
      const count = bench.scaled(trial.count * (round === 0 ? warmUp : 1));
      const result = await trial.run(systems.get(trial.start), count, bench);
      if (round > 0) results.get(trial).push(result);
      const seconds = ((performance.now() - startedAt) / 1000).toFixed(1);
      console.error(`  ${round === 0 ? "warm-up" : `round ${round} of ${rounds}`}: ${trial.name} (${seconds} s)`);
    }
  }
  return results;
}
