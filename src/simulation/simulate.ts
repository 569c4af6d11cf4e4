// Runs the real scheduler on the embedded cluster, until nothing more happens.
import { type ClusterOptions, Embedded } from '../embedded.js';
import { jobRows } from '../inspect/view/job-rows.js';
import { jobsIn } from '../inspect/view/jobs.js';
import { lineOf } from '../inspect/view/line.js';
import { renderPage } from '../inspect/web/document.js';
import { Snapshots } from '../inspect/web/snapshots.js';
import type { ApiObject } from '../model/kinds.js';
import type { VirtualClock } from '../sim/clock.js';
import type { EmbeddedCluster } from '../sim/cluster.js';
import { addStandInQueues } from '../sim/input/stand-in-queues.js';
import { takeOut } from '../sim/input/take-out.js';
import { runKubelet } from '../sim/kubelet.js';
import type { PodObject } from '../sim/objects.js';
import { Recorder, type Report } from '../simulation/report.js';

const STEP_MS = 1000;
/** Longer than the scheduler's short graces and its usual backoff, and far shorter than any hold. */
const QUIET_MS = 30_000;
const BINDS_PER_PROGRESS = 256;
const LONGEST_PLAYED_LINE = 500;

export interface SimulateOptions extends ClusterOptions {
  /** Label selectors or names of nodes to drain first. Their pods come back, if they have an owner. */
  readonly drain?: readonly string[] | undefined;
  /** The same, for nodes that are removed. */
  readonly removeNodes?: readonly string[] | undefined;
  readonly onProgress?: ((placed: number, pending: number) => void) | undefined;
  /** Is given the result as a web page that stands alone. */
  readonly onPage?: ((html: string) => void | Promise<void>) | undefined;
}

/** Rejects, naming the object and the cause, if an API server would refuse one of the objects. */
export async function simulate(options: SimulateOptions): Promise<Report> {
  const embedded = new Embedded(options);
  const { cluster, clock, settings, notes } = embedded;
  const removeStandIns = addStandInQueues(cluster);
  const recorder = new Recorder(cluster);
  cluster.onChange(({ kind }) => {
    const placed = recorder.placed.size;
    if (kind === 'pod' && placed % BINDS_PER_PROGRESS === 0) options.onProgress?.(placed, recorder.pending);
  });
  runKubelet(cluster, { startsPods: false, stopsWithinMs: STEP_MS });
  return embedded.run(async (scheduler) => {
    // The controllers are running by now, and so release the claims of the pods that go.
    const given = new Set(options.objects.flatMap(({ kind, metadata }) => (kind === 'Node' ? metadata.name : [])));
    for (const selector of options.drain ?? []) notes.add(takeOut(cluster, selector, 'drained', given));
    for (const selector of options.removeNodes ?? []) notes.add(takeOut(cluster, selector, 'removed', given));
    const snapshots = options.onPage && new Snapshots(scheduler);
    await runUntilQuiet(cluster, clock);
    // A pod's message dates from its last change of cause. A budget of time would make two runs differ.
    const planningMs = scheduler.queue.size <= LONGEST_PLAYED_LINE ? Infinity : 0;
    const snapshot = await snapshots?.take({ title: 'the cluster after scheduling', current: true }, planningMs);
    if (snapshot) await options.onPage!(renderPage(snapshot));
    const jobs = jobRows(scheduler.cache, jobsIn(scheduler.cache), await lineOf(scheduler, planningMs));
    removeStandIns();
    return recorder.report(settings, [...notes], scheduler.cache, jobs);
  });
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
