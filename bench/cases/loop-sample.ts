// Schedules a backlog of gangs once, and prints a LoopSample. Its arguments are the numbers of nodes and of pods.
import assert from 'node:assert/strict';
import { Engine } from '../../dist/engine/engine.js';
import { parseNode } from '../../dist/model/node.js';
import { parsePod } from '../../dist/model/pod.js';
import { defaultSettings } from '../../dist/model/settings.js';
import { silentLog } from '../../dist/runtime/log.js';
import { blindObserver } from '../../dist/runtime/observer.js';
import { Scheduler } from '../../dist/scheduler.js';
import { VirtualClock } from '../../dist/sim/clock.js';
import { EmbeddedCluster } from '../../dist/sim/cluster.js';
import { assertValid } from '../validity.js';
import { gangPods, gpuNodes, SMALL } from '../workloads.js';

export interface LoopSample {
  /** From the scheduler's start, through its lists and binds, to its last event. */
  readonly seconds: number;
  /** What the scheduler and the embedded cluster hold at the end, after a collection. */
  readonly keptMiB: number;
  /** The whole process. */
  readonly peakRssMiB: number;
}

const GANG_SIZE = 100;
const VIRTUAL_MS = 60_000;

function heldBytes(): number {
  gc!();
  return process.memoryUsage().heapUsed;
}

async function sample(nodes: number, pods: number): Promise<LoopSample> {
  const bytesBefore = heldBytes();
  const clock = new VirtualClock();
  const cluster = new EmbeddedCluster(clock);
  for (const node of gpuNodes(nodes)) cluster.apply(node);
  for (let index = 0; index < pods / GANG_SIZE; index++)
    for (const pod of gangPods(`job-${index}`, GANG_SIZE, SMALL)) cluster.apply(pod);

  const began = performance.now();
  const engine = new Engine({ workers: 0 });
  const parts = { clock, engine, log: silentLog, observer: blindObserver, settings: defaultSettings(), host: 'bench' };
  const scheduler = new Scheduler({ api: cluster.connect(), ...parts });
  scheduler.lead();
  assert.ifError(await Promise.race([scheduler.failed, clock.advance(VIRTUAL_MS)]));
  const seconds = (performance.now() - began) / 1000;
  const peakRssMiB = process.resourceUsage().maxRSS / 1024;
  const keptMiB = (heldBytes() - bytesBefore + engine.heap.u8.length) / 2 ** 20;

  assert.equal(scheduler.census().gangs.started, pods / GANG_SIZE, 'some gangs did not start');
  const placed = cluster.objects('pod').map((object) => {
    const pod = parsePod(object);
    return { pod, node: pod.nodeName ?? 'no node' };
  });
  assertValid(cluster.objects('node').map(parseNode), [], placed);
  return { seconds, keptMiB, peakRssMiB };
}

const [nodes, pods] = process.argv.slice(2).map(Number) as [number, number];
// A cold compiler would slow the small sizes most, and so flatter the scaling.
await sample(Math.min(nodes, 500), Math.min(pods, 5000));
console.log(JSON.stringify(await sample(nodes, pods)));
