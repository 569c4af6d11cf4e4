// Runs a trace of jobs through the real scheduler, on the embedded cluster and the virtual clock.
import { type ClusterOptions, Embedded } from './embedded.js';
import { runKubelet } from './sim/kubelet.js';
import type { TraceJob } from './sim/trace/csv.js';
import { JobPods } from './sim/trace/job-pods.js';
import { Player } from './sim/trace/player.js';
import { type ReplayReport, summarise } from './sim/trace/report.js';

export interface ReplayOptions extends ClusterOptions {
  /** In order of submission. They go to the first profile. */
  readonly jobs: readonly TraceJob[];
  readonly onProgress?: ((finished: number) => void) | undefined;
}

export async function replay({ jobs, onProgress, ...options }: ReplayOptions): Promise<ReplayReport> {
  const embedded = new Embedded(options);
  const { cluster, clock, settings, notes } = embedded;
  const others = cluster.objects('pod').length;
  if (others > 0) notes.add(`the cluster's own pods (${others}) keep their room throughout, and count in no figure`);
  const jobPods = new JobPods(cluster, jobs, settings.profiles[0]!.name);
  const player = new Player(cluster, clock, jobPods, jobs);
  runKubelet(cluster);
  await embedded.run(() => player.play(() => onProgress?.(player.finished)));
  const { resource, total: gpus } = jobPods;
  const { total, queues, timeline, jobs: rows } = summarise(player.played, player.origin, gpus);
  const stuck = rows.find(({ start }) => start === null);
  if (stuck)
    notes.add(`job ${stuck.job} is the first that never started: no nodes that it may use, or no quota, would hold it`);
  return {
    formatVersion: 1,
    resource,
    gpus,
    apiWrites: cluster.writes,
    total,
    queues,
    timeline,
    notes: [...notes],
    jobs: rows,
  };
}
