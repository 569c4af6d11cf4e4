// Runs the real scheduler on the embedded cluster, until nothing more happens.
import { type ClusterOptions, Embedded } from './embedded.js';
import { renderPage } from './inspect/web/document.js';
import { Snapshots } from './inspect/web/snapshots.js';
import type { ApiObject } from './model/kinds.js';
import type { Scheduler } from './scheduler.js';
import type { VirtualClock } from './sim/clock.js';
import type { EmbeddedCluster } from './sim/cluster.js';
import { addStandInQueues } from './sim/input/stand-in-queues.js';
import { runKubelet } from './sim/kubelet.js';
import type { PodObject } from './sim/objects.js';
import { Recorder, type Report } from './sim/report.js';

const STEP_MS = 1000;
/** Longer than the scheduler's short graces and its usual backoff, and far shorter than any hold. */
const QUIET_MS = 30_000;
const BINDS_PER_PROGRESS = 256;

export interface SimulateOptions extends ClusterOptions {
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
    await runUntilQuiet(cluster, clock);
    if (options.onPage) await options.onPage(await pageOf(scheduler));
    removeStandIns();
    return recorder.report(settings, [...notes], scheduler.cache);
  });
}

async function pageOf(scheduler: Scheduler): Promise<string> {
  return renderPage(await new Snapshots().take(scheduler, { title: 'the cluster after scheduling', current: true }));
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
