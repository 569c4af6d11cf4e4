// Schedules a backlog of gangs, and prints LoopSamples. Its arguments are the numbers of nodes, pods and samples.
import assert from 'node:assert/strict';
import { Engine } from '../../src/engine/engine.js';
import { parseNode } from '../../src/model/node.js';
import { parsePod } from '../../src/model/pod.js';
import { defaultSettings } from '../../src/model/settings.js';
import { silentLog } from '../../src/runtime/log.js';
import { blindObserver } from '../../src/runtime/observer.js';
import { Scheduler } from '../../src/scheduler.js';
import { VirtualClock } from '../../src/sim/clock.js';
import { EmbeddedCluster } from '../../src/sim/cluster.js';
import { assertValid } from '../validity.js';
import { gangPods, gpuNodes, SMALL } from '../workloads.js';

export interface LoopSamples {
  /** Each from the scheduler's start, through its lists and binds, to its last event. */
  readonly times: readonly number[];
  /** What the scheduler and the embedded cluster hold at the end of a run, after a collection. */
  readonly keptMiB: number;
  /** The whole process, up to the end of that run. */
  readonly peakRssMiB: number;
}

interface Run {
  readonly seconds: number;
  readonly cluster: EmbeddedCluster;
  readonly engine: Engine;
  readonly scheduler: Scheduler;
}

const GANG_SIZE = 100;
const VIRTUAL_MS = 60_000;
const WARM_UPS = 3;

const [nodeCount, podCount, samples] = process.argv.slice(2).map(Number) as [number, number, number];

function heldBytes(): number {
  gc!();
  return process.memoryUsage().heapUsed;
}

async function schedule(nodes: number, pods: number): Promise<Run> {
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
  assert.equal(
    [...scheduler.cache.gangs.all()].filter(({ started }) => started).length,
    pods / GANG_SIZE,
    'some gangs did not start',
  );
  return { seconds, cluster, engine, scheduler };
}

/** One run whose memory is measured and whose placements are checked. */
async function examine(): Promise<LoopSamples> {
  const bytesBefore = heldBytes();
  const run = await schedule(nodeCount, podCount);
  const peakRssMiB = process.resourceUsage().maxRSS / 1024;
  const keptMiB = (heldBytes() - bytesBefore + run.engine.heap.u8.length) / 2 ** 20;
  const placed = run.cluster.objects('pod').map((object) => {
    const pod = parsePod(object);
    return { pod, node: pod.nodeName ?? 'no node' };
  });
  assertValid(run.cluster.objects('node').map(parseNode), [], placed);
  return { times: [run.seconds], keptMiB, peakRssMiB };
}

/** A cold compiler would slow the small sizes most, and so flatter the scaling. */
const warmUp = (): Promise<Run> => schedule(Math.min(nodeCount, 500), Math.min(podCount, 5000));

/** No collection is forced between these runs, since one that finds the last run dead discards optimised code. */
async function repeat(): Promise<number[]> {
  for (let run = 0; run < WARM_UPS; run++) await warmUp();
  const times: number[] = [];
  while (times.length < samples) times.push((await schedule(nodeCount, podCount)).seconds);
  return times;
}

/** Exported only to stay alive, so that its memory is in both readings and the code compiled for it is kept. */
export const first = await warmUp();
const examined = await examine();
console.log(JSON.stringify(samples > 1 ? { ...examined, times: await repeat() } : examined));
