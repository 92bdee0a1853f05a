import { second } from "../base/clock.ts";
import { repeat, type Stoppable } from "../base/repeat.ts";
import { mailboxIdOf } from "../mailbox/ids.ts";
import { watchDatabase } from "../store/change-stream.ts";
import { checkFormat, checkFormatEveryMs, NewerFormat } from "../store/format.ts";
import { isSharded } from "../store/sharding.ts";
import { tendPublications } from "./fan-out.ts";
import { raiseNotices } from "./notices.ts";
import type { Engine } from "./parts.ts";
import { sweep } from "./sweep.ts";
import { sweepGroups } from "./sweep-groups.ts";

/** Starts all that a server does without being called. None of it grows with the number of idle readers. */
export async function startBackground(engine: Engine): Promise<Stoppable> {
  const { directory, dispatcher, editor, groups, inserter, losses, presence, traffic, watch, log } = engine;
  const logFailure = (err: unknown): void => log.warn({ err }, "acting on a hint failed");
  // Through mongos an idle shard holds a change stream back for seconds, so the rescans do the waking.
  const shardedMs = (await isSharded(engine.database)) ? second / 3 : undefined;
  const tasks: Stoppable[] = [
    watchDatabase(engine, {
      changeLogged: () => void directory.cache.catchUp().catch(logFailure),
      segmentChanged(segmentId, hasReady) {
        editor.forget(segmentId);
        watch.reread(segmentId).catch(logFailure);
        if (hasReady) dispatcher.wake(mailboxIdOf(segmentId));
      },
    }),
    repeat(engine, "the sweep", second / 4, (stopped) => sweep(engine, undefined, stopped)),
    repeat(engine, "the sweep of groups", second, (stopped) => sweepGroups(engine, stopped)),
    repeat(engine, "reading the change log", shardedMs ?? second, () => directory.cache.catchUp()),
    repeat(engine, "the rescan of mailboxes", shardedMs ?? 2 * second, () => dispatcher.rescan()),
    repeat(engine, "the rescan of segments", shardedMs ?? second, () => watch.rescan()),
    repeat(engine, "saving traffic", 5 * second, traffic.save),
    repeat(engine, "saving presence", 30 * second, presence.saveWithConnected),
    repeat(engine, "tending publications", 5 * second, (stopped) => tendPublications(engine, stopped)),
    repeat(engine, "raising notices", 5 * second, (stopped) => raiseNotices(engine, stopped)),
    repeat(engine, "finishing changes", 5 * second, () => directory.runFollowUps()),
    repeat(engine, "checking the format", checkFormatEveryMs, async () => {
      await checkFormat(engine.database).catch((error: unknown) => {
        if (!(error instanceof NewerFormat)) throw error;
        engine.availability.end(error.message);
        dispatcher.closeAll();
        for (const task of tasks) void task.stop();
      });
    }),
  ];
  return {
    async stop() {
      await Promise.all([...tasks.map((task) => task.stop()), inserter.flushed()]);
      await editor.flushed();
      await groups.flushed();
      const saves = engine.availability.outage ? [] : [traffic.save(), presence.save(), losses.saved()];
      await Promise.all(saves).catch((err: unknown) => log.warn({ err }, "saving counts failed"));
      engine.availability.stop();
    },
  };
}
