// Turns what a live cluster's pods do into the rows of a trace.
import type { Cache } from '../cache/cache.js';
import { nameIn } from '../cache/quota/queue-tree.js';
import { describeGang } from '../model/group.js';
import type { Pod } from '../model/types.js';
import { gpusIn } from './view/resources.js';

/** One run of a gang or a lone pod. Times are milliseconds since the epoch. */
export interface RecordedJob {
  readonly name: string;
  readonly submittedAt: number;
  /** Its GPU time over its most GPUs, so that a job that grew or shrank keeps its GPU-hours. */
  readonly durationMs: number;
  readonly gpus: number;
  readonly queue: string | undefined;
  readonly priority: number;
  readonly limitMs: number | undefined;
}

interface OpenJob {
  job: RecordedJob;
  /** By UID. */
  readonly running: Map<string, { readonly gpus: number; readonly since: number }>;
  gpus: number;
  gpuMs: number;
}

export class Recording {
  readonly #cache: Cache;
  readonly #onEnd: (job: RecordedJob) => void;
  /** By gang, or by a lone pod's UID. */
  readonly #open = new Map<string, OpenJob>();
  readonly #runsByName = new Map<string, number>();

  /** Make it between rounds, once the cluster has been read. */
  constructor(cache: Cache, onEnd: (job: RecordedJob) => void) {
    this.#cache = cache;
    this.#onEnd = onEnd;
    for (const { pod } of cache.ledger.podInfos()) this.#follow(pod, pod.startedAt ?? cache.clock.now());
    cache.events.on('pod', (after, before) => this.#follow((after ?? before)!, cache.clock.now()));
  }

  /** Ends the jobs that still run, with their time so far, and returns how many there were. */
  close(): number {
    const { size } = this.#open;
    for (const [key, { running }] of this.#open) for (const uid of running.keys()) this.#leave(key, uid);
    return size;
  }

  #follow(pod: Pod, since: number): void {
    const key = pod.membership?.gang ?? pod.uid;
    const gpus = this.#cache.ledger.podInfo(pod.uid) ? gpusIn(pod.shape.requests) : 0;
    if (gpus === 0) return this.#leave(key, pod.uid);
    const open = this.#open.get(key) ?? { job: this.#begin(pod), running: new Map(), gpus: 0, gpuMs: 0 };
    this.#open.set(key, open);
    if (open.running.has(pod.uid)) return;
    open.running.set(pod.uid, { gpus, since });
    open.gpus += gpus;
    const { job } = open;
    open.job = { ...job, gpus: Math.max(job.gpus, open.gpus), submittedAt: Math.min(job.submittedAt, pod.createdAt) };
  }

  #begin(pod: Pod): RecordedJob {
    const cache = this.#cache;
    const gang = cache.gangs.of(pod);
    const name = gang ? describeGang(gang.id) : `${pod.namespace}/${pod.name}`;
    const run = (this.#runsByName.get(name) ?? 0) + 1;
    this.#runsByName.set(name, run);
    const queue = gang?.spec?.queue ?? pod.queue;
    const { runMs } = pod.shape;
    return {
      name: run === 1 ? name : `${name}#${run}`,
      // Volcano's controllers make no pods until the group has been admitted.
      submittedAt: (run === 1 && gang?.group?.createdAt) || pod.createdAt,
      durationMs: 0,
      gpus: 0,
      queue: queue
        ? nameIn(queue)
        : cache.quotas.usage.tree.specs.get(`elasticQuota/${pod.namespace}`)?.name.split('/').at(-1),
      priority: cache.priorityOf(pod),
      limitMs: runMs && runMs - pod.lifetime.graceMs,
    };
  }

  #leave(key: string, uid: string): void {
    const open = this.#open.get(key);
    const member = open?.running.get(uid);
    if (!open || !member) return;
    open.running.delete(uid);
    open.gpus -= member.gpus;
    open.gpuMs += member.gpus * Math.max(0, this.#cache.clock.now() - member.since);
    if (open.running.size > 0) return;
    this.#open.delete(key);
    const { gpus, limitMs } = open.job;
    const durationMs = open.gpuMs / gpus;
    // A replay stops a job at its limit, which this one may have outrun.
    this.#onEnd({
      ...open.job,
      durationMs,
      limitMs: limitMs && Math.max(limitMs, 1000 * Math.round(durationMs / 1000)),
    });
  }
}
