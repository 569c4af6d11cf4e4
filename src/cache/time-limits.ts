// How long pods may run: by their own word, their group's or their queue's.
import { isCritical } from '../model/budget.js';
import { isPreemptibleInKai } from '../model/dialects/kai.js';
import { variantOf } from '../model/shape-variant.js';
import type { Pod } from '../model/types.js';
import type { Cache } from './cache.js';
import type { LedgerListener } from './ledger.js';
import type { PodInfo } from './nodes.js';

export class TimeLimits implements LedgerListener {
  /** The charged pods that have a limit, by UID. */
  readonly limited = new Map<string, PodInfo>();
  readonly #cache: Cache;
  #queuesHadLimits = false;

  /** Make it after the quotas, which must learn of a group's queue first. */
  constructor(cache: Cache) {
    this.#cache = cache;
    const { events, ledger, pods, quotas } = cache;
    ledger.listeners.push(this);
    events.on('group', (gang) => pods.resolveAgain(gang.members()));
    events.on('queueSpec', () => {
      const { hasTimeLimits } = quotas.usage.tree;
      if (hasTimeLimits || this.#queuesHadLimits) pods.resolveAgain([...pods.all()]);
      this.#queuesHadLimits = hasTimeLimits;
    });
  }

  charged(podInfo: PodInfo, sign: 1 | -1): void {
    if (podInfo.pod.shape.runMs === undefined) return;
    if (sign > 0) this.limited.set(podInfo.pod.uid, podInfo);
    else this.limited.delete(podInfo.pod.uid);
  }

  /** The pod with its limit in its shape, so that every plan sees it. */
  resolve(pod: Pod): Pod {
    const limitMs = Math.min(pod.lifetime.deadlineMs ?? Infinity, this.annotatedMs(pod) ?? Infinity);
    if (limitMs === Infinity) return pod;
    const runMs = limitMs + pod.lifetime.graceMs;
    return { ...pod, canEnd: true, shape: variantOf(pod.shape, runMs, () => ({ runMs })) };
  }

  /** The limit that an annotation gives: the pod's, or else its group's, or else its queue's. */
  annotatedMs(pod: Pod): number | undefined {
    const { gangs, quotas } = this.#cache;
    return (
      pod.lifetime.timeLimitMs ??
      gangs.of(pod)?.group?.spec.timeLimitMs ??
      (quotas.usage.tree.hasTimeLimits ? quotas.usage.routeOf(pod).leaf?.timeLimitMs : undefined)
    );
  }

  /** The annotated limit, if it is the one that binds and an eviction could enforce it. */
  enforceableMs(pod: Pod): number | undefined {
    const limitMs = pod.shape.runMs === undefined ? undefined : this.annotatedMs(pod);
    if (limitMs === undefined || limitMs >= (pod.lifetime.deadlineMs ?? Infinity)) return undefined;
    const minRuntimeMs = this.#cache.quotas.usage.routeOf(pod).leaf?.minRuntimeMs;
    const isShielded = minRuntimeMs && limitMs < Math.max(minRuntimeMs.priority, minRuntimeMs.reclaim);
    return isShielded || this.isProtected(pod) ? undefined : limitMs;
  }

  /** Whether no limit is a ground to evict the pod. */
  isProtected(pod: Pod): boolean {
    const priority = this.#cache.priorityOf(pod);
    return isCritical(priority) || isMarkedUnevictable(this.#cache, pod, priority);
  }

  /** How long after they start these pods are sure to be gone. */
  sureRunMs(pods: readonly Pod[]): number | undefined {
    if (pods[0]!.shape.runMs === undefined) return undefined;
    // A gang is evicted whole, so one protected member protects the rest.
    const mayEvict = !pods.some((pod) => this.isProtected(pod));
    let longest = 0;
    for (const pod of pods) {
      const limitMs = (mayEvict ? this.enforceableMs(pod) : undefined) ?? pod.lifetime.deadlineMs;
      if (limitMs === undefined) return undefined;
      longest = Math.max(longest, limitMs + pod.lifetime.graceMs);
    }
    return longest;
  }

  /** From when a charged pod may be evicted for overstaying. Only `order: shortest` holds every pod to its limit. */
  evictAfter(pod: Pod): number | undefined {
    const { profiles, pods } = this.#cache;
    const profile = profiles.get(pod.schedulerName);
    if (!profile || pod.evictAfter !== undefined) return profile && pod.evictAfter;
    const limitMs = profile.order === 'shortest' ? this.enforceableMs(pod) : undefined;
    return limitMs && pods.startOf(pod) + limitMs;
  }

  /** When a charged pod will have gone by its annotation, unless the kubelet ends it first. */
  statedEnd(pod: Pod): number | undefined {
    const { runMs } = pod.shape;
    const { deadlineMs = Infinity, graceMs } = pod.lifetime;
    return runMs !== undefined && runMs < deadlineMs + graceMs ? this.#cache.pods.startOf(pod) + runMs : undefined;
  }

  allGoneBy(pods: readonly Pod[]): number {
    return pods.reduce((latest, pod) => Math.max(latest, this.goneBy(pod)), 0);
  }

  /** When a charged pod will have gone, by its limit. Infinity if it has none, or has passed one that no one enforces. */
  goneBy(pod: Pod): number {
    const { pods, clock } = this.#cache;
    if (pod.terminating) return pods.isGoing(pod.uid) ? pod.goneBy! : Infinity;
    if (pod.shape.runMs === undefined && pod.evictAfter === undefined) return Infinity;
    const { deadlineMs = Infinity, graceMs } = pod.lifetime;
    const start = pods.startOf(pod);
    const enforced = Math.min(start + deadlineMs, this.evictAfter(pod) ?? Infinity) + graceMs;
    const stated = start + (pod.shape.runMs ?? Infinity);
    return stated > clock.now() ? Math.min(stated, enforced) : enforced;
  }
}

/** Whether a dialect's mark on the pod or its group forbids evicting it. */
export function isMarkedUnevictable({ gangs }: Cache, pod: Pod, priority: number): boolean {
  if (!pod.preemptible) return true;
  const gang = gangs.of(pod);
  return !(gang?.spec?.preemptible ?? (gang?.group?.kind !== 'kaiGroup' || isPreemptibleInKai(priority)));
}
