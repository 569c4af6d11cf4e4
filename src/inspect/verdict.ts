// Compares what a dry run would have done with what the live scheduler has done.
import type { Cache } from '../cache/cache.js';
import type { GangId, PodGroup } from '../model/gang.js';
import { describeGang } from '../model/group.js';
import { isFinished, isLive } from '../model/pod.js';
import type { Cause, Pod } from '../model/types.js';
import type { Fields, Log } from '../runtime/log.js';
import type { Scheduler } from '../scheduler.js';
import { jobKeyOf, jobNameOf } from './view/jobs.js';

const FIRST_MS = 5000;
const EVERY_MS = 60_000;
/** The jobs that are named under each heading. */
const NAMED = 20;
/** By then tutti has had its turn with a new group. */
const TURN_MS = 2000;

/** What a dry run's API tells of the writes that it does not make. */
export interface Pretences {
  bound(uid: string): void;
  evicted(uid: string): void;
  /** The `PodScheduled` or `DisruptionTarget` condition that a pod would have been given. */
  told(uid: string, cause: Cause): void;
}

const isPending = ({ phase = 'Pending' }: PodGroup): boolean => phase === 'Pending';

type Tally = Map<string, { job: string; pods: number; why?: string | undefined }>;

function tally(rows: Tally, pod: Pod, why?: string): void {
  const row = rows.get(jobKeyOf(pod)) ?? { job: `${pod.namespace}/${jobNameOf(pod)}`, pods: 0, why };
  row.pods++;
  rows.set(jobKeyOf(pod), row);
}

export class Verdict implements Pretences {
  readonly #log: Log;
  /** By UID, for pods that still wait or run. */
  readonly #bound = new Set<string>();
  readonly #evicted = new Set<string>();
  readonly #told = new Map<string, Cause>();
  /** The latest jobs that only the live scheduler started, and how many there have been. */
  readonly #liveOnly: Tally = new Map();
  #liveOnlyDropped = 0;
  /** Since when each group with no pods has waited to be admitted. */
  readonly #unadmitted = new Map<GangId, number>();
  #agreedPods = 0;
  #scheduler: Scheduler | undefined;
  #last = '';

  constructor(log: Log) {
    this.#log = log;
  }

  bound(uid: string): void {
    this.#bound.add(uid);
  }

  evicted(uid: string): void {
    this.#evicted.add(uid);
  }

  told(uid: string, cause: Cause): void {
    this.#told.set(uid, cause);
  }

  /** Logs the verdict soon after the start, and then whenever it has changed, once a minute at most. */
  follow(scheduler: Scheduler): void {
    this.#scheduler = scheduler;
    const { cache, loop } = scheduler;
    cache.events.on('pod', (after, before) => {
      if (before && (!after || (after.nodeName && !before.nodeName))) this.#settle(before, after);
    });
    cache.events.on('unit', (key, unit) => {
      if (unit?.kind === 'admission' && !this.#unadmitted.has(key)) this.#unadmitted.set(key, cache.clock.now());
      else if (!unit && this.#unadmitted.has(key)) this.#settleGroup(cache, key);
    });
    const review = (): void => {
      if (scheduler.ready) this.report(false);
      loop.later(scheduler.ready ? EVERY_MS : FIRST_MS, review);
    };
    loop.later(FIRST_MS, review);
  }

  /** A pod has been bound by the live scheduler, or has gone. */
  #settle(before: Pod, after: Pod | undefined): void {
    const { uid } = before;
    const told = this.#told.get(uid);
    if (after && this.#bound.has(uid)) this.#agreedPods++;
    // A pod that was bound before tutti had its turn, or before its gang had all arrived, shows no difference.
    else if (after && told && told.reason !== 'WaitingForGang') tally(this.#liveOnly, after, told.message);
    for (const kept of [this.#bound, this.#evicted, this.#told]) kept.delete(uid);
    if (this.#liveOnly.size <= 50 * NAMED) return;
    this.#liveOnly.delete(this.#liveOnly.keys().next().value!);
    this.#liveOnlyDropped++;
  }

  /** The group's unit has left the queue. */
  #settleGroup({ gangs, clock }: Cache, id: GangId): void {
    const { group, admittedGroup } = gangs.get(id) ?? {};
    const hadTurn = clock.now() - this.#unadmitted.get(id)! > TURN_MS;
    if (group && isPending(group) && admittedGroup !== group.uid && gangs.get(id)!.size === 0) return;
    this.#unadmitted.delete(id);
    if (group && !isPending(group) && admittedGroup !== group.uid && hadTurn)
      this.#liveOnly.set(id, { job: describeGang(id), pods: 0, why: 'its PodGroup would not have been admitted' });
  }

  report(isFinal: boolean): void {
    const { pods, gangs, profiles } = this.#scheduler!.cache;
    const wouldStart: Tally = new Map();
    const wouldEvict: Tally = new Map();
    const others = new Map<string, number>();
    for (const pod of pods.all()) {
      if (this.#bound.has(pod.uid)) tally(wouldStart, pod);
      if (this.#evicted.has(pod.uid) && isLive(pod)) tally(wouldEvict, pod, this.#told.get(pod.uid)?.message);
      if (!pod.nodeName && !isFinished(pod) && !profiles.has(pod.schedulerName))
        others.set(pod.schedulerName, (others.get(pod.schedulerName) ?? 0) + 1);
    }
    for (const { id, size, group, admittedGroup } of gangs.all())
      if (size === 0 && group && isPending(group) && admittedGroup === group.uid)
        wouldStart.set(id, { job: describeGang(id), pods: 0, why: 'its PodGroup would have been admitted' });
    const totals = {
      onlyTuttiStarts: wouldStart.size,
      onlyLiveStarted: this.#liveOnly.size + this.#liveOnlyDropped,
      tuttiEvicts: wouldEvict.size,
      podsBothStarted: this.#agreedPods,
      podsBothKeepWaiting: pods.waitingCount,
    };
    const named = (message: string, rows: Tally): (readonly [string, Fields])[] =>
      [...rows.values()].slice(-NAMED).map((row) => [message, row]);
    const lines = [
      ...named('tutti would have started a job that the live scheduler has not', wouldStart),
      ...named('The live scheduler started a job that tutti would have kept waiting', this.#liveOnly),
      ...named('tutti would evict pods of a job', wouldEvict),
      ...[...others]
        .slice(0, NAMED)
        .map(
          ([scheduler, count]) =>
            ['Pods wait for another scheduler; shadow it with --scheduler-name', { scheduler, pods: count }] as const,
        ),
    ];
    const state = JSON.stringify([totals, lines]);
    if (state === this.#last && !isFinal) return;
    this.#last = state;
    for (const [message, fields] of lines) this.#log.info(message, fields);
    this.#log.info(isFinal ? 'Final verdict of the dry run' : 'Verdict of the dry run so far', totals);
  }
}
