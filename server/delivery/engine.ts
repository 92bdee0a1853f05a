import type { Clock } from "../base/clock.ts";
import type { Log } from "../base/log.ts";
import { randomId } from "../base/random-id.ts";
import { Directory } from "../directory/directory.ts";
import { trafficBetween } from "../mailbox/traffic.ts";
import { Availability } from "../store/availability.ts";
import type { Database } from "../store/database.ts";
import type { Commit } from "./basics.ts";
import { contentReads } from "./content-reads.ts";
import { DepthGauge } from "./depth-gauge.ts";
import { Dispatcher } from "./dispatcher.ts";
import { FairShare } from "./fair-share.ts";
import { GroupKeeper } from "./group-keeper.ts";
import { LossCounter } from "./loss-counter.ts";
import type { Engine } from "./parts.ts";
import { Presence } from "./presence.ts";
import { reconcile } from "./reconcile.ts";
import { SegmentEditor } from "./segment-editor.ts";
import { SegmentInserter } from "./segment-inserter.ts";
import { SegmentWatch } from "./segment-watch.ts";
import { SendQueue } from "./send-queue.ts";
import { StreamRegistry } from "./stream-registry.ts";
import { TrafficMeter } from "./traffic-meter.ts";

/** Builds the parts that hold a server's state, and tells each of what the others do. */
export function createEngine(database: Database, clock: Clock, log: Log): Engine {
  const directory = new Directory(database, clock);
  const basics = { database, clock, log, directory, serverId: randomId() };
  const editor = new SegmentEditor(basics, { onCommit, tend: (mailbox, group) => groups.tend(mailbox, group) });
  const writing = { ...basics, editor, contents: contentReads(database) };
  const dispatcher = new Dispatcher(writing);
  const groups: GroupKeeper = new GroupKeeper(writing, dispatcher);
  const engine: Engine = {
    ...writing,
    availability: new Availability(database.client, log),
    fairShare: new FairShare(),
    dispatcher,
    groups,
    inserter: new SegmentInserter({ ...writing, dispatcher, groups }, onCommit),
    watch: new SegmentWatch(basics),
    streams: new StreamRegistry(directory),
    sendQueue: new SendQueue(clock),
    depth: new DepthGauge(writing),
    traffic: new TrafficMeter(basics),
    losses: new LossCounter(writing),
    presence: new Presence(basics, dispatcher),
  };

  function onCommit({ mailbox, before, after }: Commit): void {
    const traffic = trafficBetween(before, after);
    engine.traffic.count(mailbox, traffic);
    if (!after.request) engine.losses.count(mailbox, traffic);
    if (before) engine.watch.changed(after);
    dispatcher.committed(mailbox, after);
  }

  directory.reconcile = (subject) => reconcile(engine, subject);
  directory.cache.observer = {
    topicChanged: (account, topicId) => dispatcher.mailboxChanged(account, topicId),
    accountChanged: (account) => dispatcher.accountChanged(account),
    identityChanged: (id, identity) => dispatcher.identityChanged(id, identity),
    streamOpened: (opened) => engine.streams.opened(opened),
    changesMissed: () => dispatcher.closeAll(),
  };
  return engine;
}
