import { Counter, exponentialBuckets, Gauge, Histogram, type Registry } from 'prom-client';
import type { Cache } from '../cache/cache.js';
import type { Queue } from '../cache/quota/queue.js';
import type { QueueId } from '../model/gang.js';
import { inUnits, isCardResource } from '../model/quantity.js';
import type { Scheduler } from '../scheduler.js';
import { onEviction } from './view/evictions.js';
import { isIdle, JOB_STATES } from './view/jobs.js';
import { countIn, nameQueue, queueNames, type QueueView, usedBy, VOLCANO_ROOT } from './view/queues.js';
import { mostTellingResources } from './view/resources.js';

// Each queue's metrics. Only the leader has any, so that a sum over replicas is right.

/** A change of use is noticed this much later, which bounds the error of the resource-seconds. */
const SAMPLE_MS = 1000;

const AMOUNTS = [
  ['allocated', 'used', 'What its pods with a node ask for'],
  ['deserved', 'share', 'Its share'],
  ['cap', 'cap', 'Its cap'],
  ['waiting', 'waiting', 'What its waiting pods, and its groups with no pods yet, ask for'],
] as const;

export class QueueMetrics {
  readonly #amounts: readonly Gauge[];
  readonly #jobs: Gauge;
  readonly #oldestWait: Gauge;
  readonly #waits: Histogram;
  readonly #evictions: Counter;
  readonly #resourceSeconds: Counter;
  /** Each queue's use when it was last sampled. A resource stays once it has been used, since it has a series. */
  readonly #sampled = new Map<string, Map<string, number>>();
  #sampledAt = 0;
  #names: ReadonlyMap<QueueId, string> = new Map();

  constructor(registry: Registry) {
    const options = (
      name: string,
      help: string,
      ...labels: string[]
    ): { name: string; help: string; labelNames: string[]; registers: Registry[] } => ({
      name: `tutti_queue_${name}`,
      help,
      labelNames: ['queue', ...labels],
      registers: [registry],
    });
    this.#amounts = AMOUNTS.map(
      ([name, , help]) => new Gauge(options(name, `${help}, in cores, GPUs or bytes.`, 'resource')),
    );
    this.#jobs = new Gauge(options('jobs', 'Jobs that are running, waiting, short or gated.', 'state'));
    this.#oldestWait = new Gauge(options('oldest_wait_seconds', 'The age of its oldest waiting job.'));
    this.#waits = new Histogram({
      ...options('wait_duration_seconds', 'Time from the creation of a gang or a lone pod to its start.'),
      buckets: exponentialBuckets(1, 4, 11),
    });
    this.#evictions = new Counter(options('evictions_total', 'Its pods that a scheduler has evicted.'));
    this.#resourceSeconds = new Counter(options('resource_seconds_total', 'Its use, summed over time.', 'resource'));
  }

  /** Starts to count what happens while `leads` says so. */
  follow({ cache, loop }: Scheduler, leads: () => boolean): void {
    let isDue = false;
    const changed = (): void => {
      if (isDue || !leads()) return;
      isDue = true;
      loop.later(SAMPLE_MS, () => {
        isDue = false;
        this.#sample(cache);
      });
    };
    for (const event of ['assignedPod', 'queueSpec', 'group'] as const) cache.events.on(event, changed);

    const labelsOf = (id: QueueId): { queue: string }[] => {
      const queue = cache.quotas.usage.tree.get(id);
      if (!queue || !leads()) return [];
      if (!this.#names.has(id) && id !== VOLCANO_ROOT) this.#sample(cache, queue);
      return queue.path.flatMap(({ spec }) => (this.#names.has(spec.id) ? { queue: this.#names.get(spec.id)! } : []));
    };
    onEviction(cache, (pod) => labelsOf(cache.quotas.queueOf(pod)).forEach((labels) => this.#evictions.inc(labels)));
    cache.events.on('commitEnded', ({ kind, queue, createdAt }, completed) => {
      if (!completed || (kind !== 'lone' && kind !== 'minimum')) return;
      for (const labels of labelsOf(queue))
        this.#waits.observe(labels, Math.max(0, cache.clock.now() - createdAt) / 1000);
    });
  }

  /** Call it between rounds. A standby passes no queues. */
  update(cache: Cache, views: readonly QueueView[]): void {
    if (views.length > 0 || this.#sampled.size > 0) this.#sample(cache, ...views.map(({ queue }) => queue));
    for (const gauge of [...this.#amounts, this.#jobs, this.#oldestWait]) gauge.reset();
    const now = cache.clock.now();
    for (const view of views) {
      const queue = view.name;
      for (const [resource, amounts] of view.resources)
        for (const [index, [, field]] of AMOUNTS.entries())
          if (amounts[field] !== undefined)
            this.#amounts[index]!.set({ queue, resource }, inUnits(resource, amounts[field]));
      for (const state of JOB_STATES) this.#jobs.set({ queue, state }, countIn(view, state));
      const oldest = view.jobs.reduce(
        (first, job) => (job.state === 'waiting' && !isIdle(job) ? Math.min(first, job.createdAt) : first),
        now,
      );
      this.#oldestWait.set({ queue }, (now - oldest) / 1000);
    }
  }

  /** Adds the use since the last sample, and ends the series of queues that have gone. */
  #sample(cache: Cache, ...inUse: Queue[]): void {
    const { tree } = cache.quotas.usage;
    const now = cache.clock.now();
    const names = queueNames(cache);
    // The default queue may have no object. It has series from its first use.
    const { id } = tree.default.spec;
    if (!names.has(id) && (this.#names.has(id) || inUse.includes(tree.default))) nameQueue(names, tree.default.spec);
    const living = new Set(names.values());
    for (const [queue, uses] of this.#sampled) {
      for (const [resource, used] of uses) {
        if (living.has(queue))
          this.#resourceSeconds.inc({ queue, resource }, (used * Math.max(0, now - this.#sampledAt)) / 1000);
        else this.#resourceSeconds.remove({ queue, resource });
        uses.set(resource, 0);
      }
      if (living.has(queue)) continue;
      this.#sampled.delete(queue);
      for (const metric of [this.#waits, this.#evictions]) metric.remove({ queue });
    }
    const resources = mostTellingResources(cache.quotas.totals.keys());
    for (const [id, queue] of names) {
      if (!this.#sampled.has(queue)) this.#evictions.inc({ queue }, 0);
      const uses = this.#sampled.get(queue) ?? new Map<string, number>();
      const used = usedBy(cache, tree.get(id)!);
      for (const resource of resources)
        if (used.get(resource) && !isCardResource(resource)) uses.set(resource, inUnits(resource, used.get(resource)!));
      this.#sampled.set(queue, uses);
    }
    [this.#names, this.#sampledAt] = [names, now];
  }
}
