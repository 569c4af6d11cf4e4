// kube-scheduler's stable metrics, under its names and buckets, and tutti's own. No label names a job or a pod.
import { Counter, exponentialBuckets, Gauge, Histogram, Registry } from 'prom-client';
import type { Profile } from '../model/settings.js';
import type { AttemptResult, CommitResult, Observer } from '../runtime/observer.js';
import type { Scheduler } from '../scheduler.js';
import { QueueMetrics } from './queue-metrics.js';
import { isIdle, JOB_STATES, jobsIn } from './view/jobs.js';
import { queuesIn } from './view/queues.js';
import { mostTellingResources } from './view/resources.js';
import { VolcanoMetrics } from './volcano-metrics.js';

/** What is read at each scrape. */
export interface Scraped {
  readonly scheduler: Scheduler;
  readonly lease: { readonly name: string; held(): boolean } | undefined;
}

const STATUS: Record<AttemptResult, string> = { scheduled: 'Success', unschedulable: 'Unschedulable', error: 'Error' };
const COMMIT_RESULTS: CommitResult[] = ['completed', 'abandoned', 'rolled_back'];
const ATTEMPTS_LABEL_MAX = 15;

export class Metrics implements Observer {
  private readonly registry = new Registry();

  private readonly attempts = this.counter('scheduler_schedule_attempts_total', 'Attempts to place a pod.', [
    'profile',
    'result',
  ]);
  private readonly attemptSeconds = this.histogram(
    'scheduler_scheduling_attempt_duration_seconds',
    'Time to plan a pod or a whole gang.',
    [0.001, 15],
    ['profile', 'result'],
  );
  private readonly phaseSeconds = this.histogram(
    'scheduler_framework_extension_point_duration_seconds',
    'Time to plan (Filter) and to bind (Bind).',
    [0.0001, 12],
    ['extension_point', 'profile', 'status'],
  );
  private readonly incoming = this.counter('scheduler_queue_incoming_pods_total', 'Pods added to a queue.', [
    'event',
    'queue',
  ]);
  private readonly pending = this.gauge('scheduler_pending_pods', 'Pods that wait, by queue.', ['queue']);
  private readonly podAttempts = this.histogram(
    'scheduler_pod_scheduling_attempts',
    'Attempts that a bound pod took.',
    [1, 5],
  );
  private readonly podSeconds = this.histogram(
    'scheduler_pod_scheduling_sli_duration_seconds',
    'Time from entering the queue to being bound.',
    [0.01, 20],
    ['attempts'],
  );
  private readonly preemptions = this.counter('scheduler_preemption_attempts_total', 'Plans that evicted pods.');
  private readonly victims = this.histogram('scheduler_preemption_victims', 'Pods evicted by one plan.', [1, 7]);

  private readonly gangs = this.gauge(
    'tutti_gangs',
    'Gangs that are waiting, gated, started or short of their minimum.',
    ['state'],
  );
  private readonly commits = this.counter('tutti_gang_commits_total', 'Commits of gangs, by how they ended.', [
    'result',
  ]);
  private readonly gangSize = this.histogram('tutti_gang_members', 'Members bound by a completed commit.', [1, 18]);
  private readonly gangSeconds = this.histogram(
    'tutti_gang_wait_duration_seconds',
    'Time that a gang waited before its commit completed.',
    [0.01, 24],
  );
  private readonly heldIdle = this.gauge(
    'tutti_held_idle',
    'Idle room kept for waiting gangs: cores of cpu, units of the rest.',
    ['resource'],
  );

  private readonly leading = this.gauge('leader_election_master_status', '1 while this replica holds the Lease.', [
    'name',
  ]);
  private readonly cpuSeconds = this.counter('process_cpu_seconds_total', 'User and system time of all threads.');
  private readonly residentBytes = this.gauge('process_resident_memory_bytes', 'Resident memory.');

  private readonly queues = new QueueMetrics(this.registry);
  private readonly volcano: VolcanoMetrics | undefined;
  private source: Scraped | undefined;

  constructor(profiles: readonly Profile[], disabled: readonly string[] = []) {
    if (profiles.some(({ standsInForVolcano }) => standsInForVolcano)) this.volcano = new VolcanoMetrics(this.registry);
    // prom-client's default collectors would sample the event loop on a timer, even at rest.
    this.gauge('process_start_time_seconds', 'When the process started.').set(performance.timeOrigin / 1000);
    // A series that starts at 0 lets rate() see its first rise.
    for (const { name: profile } of profiles)
      for (const result of Object.keys(STATUS)) this.attempts.inc({ profile, result }, 0);
    for (const result of COMMIT_RESULTS) this.commits.inc({ result }, 0);
    for (const name of disabled) this.registry.removeSingleMetric(name);
  }

  attempted(profile: string, result: AttemptResult, seconds: number, pods: number): void {
    this.attempts.inc({ profile, result }, pods);
    this.attemptSeconds.observe({ profile, result }, seconds);
    this.phaseSeconds.observe({ extension_point: 'Filter', profile, status: STATUS[result] }, seconds);
  }

  enqueued(queue: string, event: string, pods: number): void {
    this.incoming.inc({ event, queue }, pods);
  }

  podBound(profile: string, attempts: number, secondsWaited: number, secondsBinding: number): void {
    this.podAttempts.observe(attempts);
    const label = attempts < ATTEMPTS_LABEL_MAX ? attempts : `${ATTEMPTS_LABEL_MAX}+`;
    this.podSeconds.observe({ attempts: label }, secondsWaited);
    this.phaseSeconds.observe({ extension_point: 'Bind', profile, status: STATUS.scheduled }, secondsBinding);
  }

  gangCommitted(result: CommitResult, members: number, secondsWaited: number): void {
    this.commits.inc({ result });
    if (result !== 'completed') return;
    this.gangSize.observe(members);
    this.gangSeconds.observe(secondsWaited);
  }

  preempted(victims: number): void {
    this.preemptions.inc();
    this.victims.observe(victims);
  }

  /** Call it before the scheduler starts. */
  follow(source: Scraped): void {
    this.source = source;
    this.queues.follow(source.scheduler, () => source.lease?.held() ?? true);
  }

  /** In Prometheus's text format. */
  async render(): Promise<string> {
    const { scheduler, lease } = this.source!;
    await new Promise<void>((resolve) =>
      scheduler.loop.defer(() => resolve(this.read(scheduler, lease?.held() ?? true))),
    );
    if (lease) this.leading.set({ name: lease.name }, Number(lease.held()));

    const { user, system } = process.cpuUsage();
    this.cpuSeconds.reset();
    this.cpuSeconds.inc((user + system) / 1e6);
    this.residentBytes.set(process.memoryUsage.rss());
    return this.registry.metrics();
  }

  /** Between rounds, so that no transaction shows. */
  private read(scheduler: Scheduler, leads: boolean): void {
    const { cache } = scheduler;
    const { pendingPods, heldIdle } = scheduler.census();
    for (const [queue, pods] of Object.entries(pendingPods)) this.pending.set({ queue }, pods);
    this.heldIdle.reset();
    for (const resource of mostTellingResources(heldIdle.keys()))
      this.heldIdle.set({ resource }, heldIdle.get(resource)!);

    const jobs = jobsIn(cache);
    for (const state of JOB_STATES) {
      const gangs = jobs.filter(
        (job) => job.gang && job.state === state && !isIdle(job) && (job.ours || job.placed.length > 0),
      );
      this.gangs.set({ state: state === 'running' ? 'started' : state }, gangs.length);
    }
    const views = leads ? queuesIn(cache, jobs, []) : [];
    this.queues.update(cache, views);
    this.volcano?.update(cache, views);
  }

  private counter(name: string, help: string, labelNames: string[] = []): Counter {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }

  private gauge(name: string, help: string, labelNames: string[] = []): Gauge {
    return new Gauge({ name, help, labelNames, registers: [this.registry] });
  }

  /** Each bucket is twice the one before. */
  private histogram(
    name: string,
    help: string,
    [first, count]: [number, number],
    labelNames: string[] = [],
  ): Histogram {
    const buckets = exponentialBuckets(first, 2, count);
    return new Histogram({ name, help, buckets, labelNames, registers: [this.registry] });
  }
}
