// Runs the real scheduler on the embedded cluster, until nothing more happens.
import { Engine } from './engine/engine.js';
import { renderPage } from './inspect/web/document.js';
import { Snapshots } from './inspect/web/snapshots.js';
import { featuresOf, NEWEST_MINOR } from './model/features.js';
import type { ApiObject } from './model/kinds.js';
import { defaultProfile, defaultSettings, type Settings } from './model/settings.js';
import { silentLog, type Log } from './runtime/log.js';
import { blindObserver } from './runtime/observer.js';
import { Scheduler } from './scheduler.js';
import { runClaimController } from './sim/claim-controller.js';
import { VirtualClock } from './sim/clock.js';
import { EmbeddedCluster } from './sim/cluster.js';
import { addNodes, type AddedNodes } from './sim/input/added-nodes.js';
import { load } from './sim/input/load.js';
import { addStandInQueues } from './sim/input/stand-in-queues.js';
import { runKubelet } from './sim/kubelet.js';
import type { PodObject } from './sim/objects.js';
import { Recorder, type Report } from './sim/report.js';
import { runVolumeController } from './sim/volume-controller.js';

const STEP_MS = 1000;
/** Longer than the scheduler's short graces and its usual backoff, and far shorter than any hold. */
const QUIET_MS = 30_000;
const BINDS_PER_PROGRESS = 256;

export interface SimulateOptions {
  /** Nodes, pods, groups, queues and the rest. Jobs, Deployments, ReplicaSets and StatefulSets are expanded into pods. */
  readonly objects: readonly ApiObject[];
  /** By default, there is a default profile for each `schedulerName` that the pods use. */
  readonly settings?: Settings | undefined;
  /** The release of kube-scheduler to match, such as 35 for 1.35. By default, the newest. */
  readonly kubernetesMinor?: number | undefined;
  readonly addNodes?: AddedNodes | undefined;
  /** Threads for large batches, 0 by default. The result is the same for any number. */
  readonly workers?: number | undefined;
  readonly onProgress?: ((placed: number, pending: number) => void) | undefined;
  /** Is given the result as a web page that stands alone. */
  readonly onPage?: ((html: string) => void | Promise<void>) | undefined;
}

/** Rejects, naming the object and the cause, if an API server would refuse one of the objects. */
export async function simulate(options: SimulateOptions): Promise<Report> {
  // The real time, so that the objects of a dump are as old as the live scheduler would find them.
  const clock = new VirtualClock(Math.floor(Date.now() / 1000) * 1000);
  const cluster = new EmbeddedCluster(clock);
  const notes = new Set(load(cluster, options.objects));
  if (options.addNodes) addNodes(cluster, options.addNodes);
  const removeStandIns = addStandInQueues(cluster);
  const settings = options.settings ?? settingsFor(cluster);

  const recorder = new Recorder(cluster);
  cluster.onChange(({ kind }) => {
    const placed = recorder.placed.size;
    if (kind === 'pod' && placed % BINDS_PER_PROGRESS === 0) options.onProgress?.(placed, recorder.pending);
  });
  runKubelet(cluster, { startsPods: false, stopsWithinMs: STEP_MS });
  runVolumeController(cluster);
  runClaimController(cluster);
  await clock.advance(0);

  const log: Log = { ...silentLog, error: (message) => notes.add(`the scheduler logged an error: ${message}`) };
  const engine = new Engine({ workers: options.workers ?? 0 });
  try {
    const api = cluster.connect();
    const scheduler = new Scheduler({ api, clock, log, settings, engine, observer: blindObserver, host: 'simulation' });
    clock.pauseFor(() => scheduler.working);
    scheduler.emulate(featuresOf(options.kubernetesMinor ?? NEWEST_MINOR));
    scheduler.lead();
    const failure = await Promise.race([scheduler.failed, runUntilQuiet(cluster, clock)]);
    if (failure) throw failure;
    if (options.onPage) await options.onPage(await pageOf(scheduler));
    // The scheduler needs no stopping: it lives on this clock, which never moves again.
    removeStandIns();
    const shares = new Map(scheduler.cache.quotas.describe().map(({ id, deserved }) => [id, deserved]));
    return recorder.report(settings, [...notes], shares);
  } finally {
    await engine.close();
  }
}

async function pageOf(scheduler: Scheduler): Promise<string> {
  return renderPage(await new Snapshots().take(scheduler, { title: 'the cluster after scheduling', current: true }));
}

function settingsFor(cluster: EmbeddedCluster): Settings {
  const names = new Set((cluster.objects('pod') as PodObject[]).map(({ spec }) => spec.schedulerName));
  return defaultSettings(names.size > 0 ? [...names].sort().map((name) => defaultProfile(name)) : undefined);
}

/** A pod is bound and leaves once at most, so waiting for a pause in those is sure to end. */
async function runUntilQuiet(cluster: EmbeddedCluster, clock: VirtualClock): Promise<void> {
  let movedAt = clock.now();
  cluster.onChange(({ kind, before, after }) => {
    const nodeOf = (pod: ApiObject | undefined): unknown => (pod as PodObject | undefined)?.spec.nodeName;
    if (kind === 'pod' && nodeOf(before) !== nodeOf(after)) movedAt = clock.now();
  });
  while (clock.now() < movedAt + QUIET_MS) await clock.advance(STEP_MS);
}
