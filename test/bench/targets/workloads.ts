import { barePosts, devicePosts, idleDevices, publication } from "./fleet-trials.ts";
import { bareBatches, bareInsertMany, bareRpc, bareWrite } from "./floors.ts";
import * as queues from "./queue-trials.ts";

/**
 * A trial is one thing that is measured: `start` gives its system, and `run` one round's result. A workload judges one
 * `field` of its `trial` against a bound, `atLeast` or `atMost`, which is a multiple of its `basis` if it has one.
 * `shown` trials run only to be printed beside it.
 */

function bestPeer({ peers }) {
  return { label: "the best peer", trials: peers, combine: (rates) => Math.max(...rates), field: "rate" };
}

function basisOf(label, field, ...trials) {
  return { label, trials, field, combine: (values) => values.reduce((sum, value) => sum + value) };
}

function versusPeers(name, what, systems, atLeast, trial = systems.ours) {
  return { name, what, trial, field: "rate", basis: bestPeer(systems), atLeast };
}

const oneWriteAndCall = basisOf("one write and one RPC", "p50", bareWrite, bareRpc);
const { small, postToHandler } = queues;

/**
 * The workloads of a stage share freshly started systems, and their trials take turns. `warmUp` is the size of the
 * round that is not counted, beside a counted one.
 */
export const stages = [
  {
    warmUp: 0.3,
    workloads: [
      { ...versusPeers("256B", "One topic, 256 B", small, 2), shown: [bareBatches] },
      versusPeers("1KiB", "One topic, 1 KiB", queues.large, 2),
      versusPeers("ordered", "Ordered, 100 groups", small, 1, queues.ordered),
      versusPeers("coalescing", "Coalescing, 100 records", small, 1, queues.coalescing),
      versusPeers("listener", "Listener push, batches of 100", small, 1, queues.listenerPush),
    ],
  },
  {
    warmUp: 0.05,
    maxDefaultRounds: 2,
    workloads: [versusPeers("backlog", "Drain a backlog of a million", queues.backlog, 2)],
  },
  { warmUp: 0.3, workloads: [versusPeers("mailboxes", "500 mailboxes", queues.manyMailboxes, 1)] },
  {
    warmUp: 2,
    workloads: [
      {
        name: "latency",
        what: "Post to handler, idle, p50",
        trial: postToHandler.ours,
        field: "p50",
        basis: oneWriteAndCall,
        atMost: 1.25,
        shown: postToHandler.peers,
      },
      {
        name: "latencyTail",
        what: "Post to handler, idle, p99",
        trial: postToHandler.ours,
        field: "p99",
        basis: basisOf("its p50", "p50", postToHandler.ours),
        atMost: 3,
      },
      {
        name: "request",
        what: "Request to response, p50",
        trial: queues.requestToResponse,
        field: "p50",
        basis: oneWriteAndCall,
        atMost: 2.5,
      },
    ],
  },
  {
    // A second round would not find the server freshly started.
    maxRounds: 1,
    workloads: [
      { name: "idleMemory", what: "10,000 idle devices, memory", trial: idleDevices, field: "mebibytes", atMost: 512 },
      { name: "idleCpu", what: "10,000 idle devices, CPU", trial: idleDevices, field: "percent", atMost: 5 },
    ],
  },
  {
    warmUp: 0.5,
    workloads: [
      {
        name: "devicePosts",
        what: "Single posts over gRPC-web, 1,000 devices",
        trial: devicePosts,
        field: "rate",
        basis: basisOf("a bare Connect handler", "rate", barePosts),
        atLeast: 0.7,
      },
    ],
  },
  {
    warmUp: 1,
    workloads: [
      {
        name: "publication",
        what: "One publication to 10,000 feeds",
        trial: publication,
        field: "ms",
        basis: basisOf("a bare insertMany", "ms", bareInsertMany),
        atMost: 2,
      },
    ],
  },
];

export const workloadNames = stages.flatMap(({ workloads }) => workloads.map(({ name }) => name));
