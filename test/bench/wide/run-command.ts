import assert from "node:assert/strict";
import { runCli } from "../../support/cli.ts";
import { subjectOf, timeRow } from "./time-row.ts";

const reportsPeak =
  "--import=data:text/javascript,process.on('exit',()=>console.error(process.resourceUsage().maxRSS))";

/**
 * Times a whole command, with Node's start. `prepare` gives what follows its name, or `{ args, env, output, until }`: `output`
 * is all that it must print, and `until` waits for a command that does not end by itself.
 */
export async function timeCommand(name, prepare, props, sharedEnv) {
  let ended;
  async function prepareRun() {
    const prepared = await prepare();
    const { args, env, output, until } = Array.isArray(prepared) ? { args: prepared } : prepared;
    return async () => {
      const run = runCli([...subjectOf(name).split(" "), ...args], { ...sharedEnv, ...env, NODE_OPTIONS: reportsPeak });
      props.onClear(async () => {
        ended = await run.stop();
        assert.equal(ended.code, 0, `messagebox ${name} failed:\n${ended.stderr}`);
        assert.ok(output === undefined || ended.stdout === output, `messagebox ${name} did not print every line`);
      });
      await (until ? until(run) : run.exited);
    };
  }
  const ms = await timeRow(prepareRun, props, { maxRuns: 3, budgetMs: 600 });
  return { ms, "peak MiB": Math.round(/(\d+)\n$/.exec(ended.stderr)[1] / 1024) };
}
