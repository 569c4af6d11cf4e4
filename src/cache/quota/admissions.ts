import type { PodGroup } from '../../model/gang.js';
import type { Cache } from '../cache.js';
import type { Gang } from '../gang.js';
import { addDemand, type QuotaDemand } from './limits.js';
import type { Usage } from './usage.js';

/** How long an admitted group counts against further admissions, which is ample for a controller to make its pods. */
const GRACE_MS = 10_000;

/** Which Volcano groups have been let in, and which wait to be. */
export class Admissions {
  /** The `minResources` of the groups that are within their grace. */
  readonly expected: QuotaDemand = new Map();
  readonly #cache: Cache;
  readonly #usage: Usage;
  /** The UID of the group that was admitted. */
  readonly #admitted = new WeakMap<Gang, string>();
  /** Oldest first. */
  readonly #inGrace = new Map<Gang, { readonly group: PodGroup; readonly until: number }>();
  readonly #refused = new Set<Gang>();
  #cancelAlarm: (() => void) | undefined;

  constructor(cache: Cache, usage: Usage) {
    this.#cache = cache;
    this.#usage = usage;
  }

  isAdmitted(gang: Gang, { uid, phase }: PodGroup): boolean {
    return (phase !== undefined && phase !== 'Pending') || gang.live > 0 || this.#admitted.get(gang) === uid;
  }

  accept(gang: Gang, group: PodGroup): void {
    this.#admitted.set(gang, group.uid);
    this.#refused.delete(gang);
    if (!this.#usage.counting || group.spec.minResources.size === 0) return;
    this.#endGrace(gang);
    this.#inGrace.set(gang, { group, until: this.#cache.clock.now() + GRACE_MS });
    this.#expect(group, 1n);
  }

  refuse(gang: Gang): void {
    this.#refused.add(gang);
    const [first] = this.#inGrace.values();
    if (!first || this.#cancelAlarm) return;
    const { clock, signals } = this.#cache;
    this.#cancelAlarm = clock.after(first.until - clock.now(), () => {
      this.#cancelAlarm = undefined;
      this.reconsider();
      signals.onRaised();
    });
  }

  stop(): void {
    this.#cancelAlarm?.();
  }

  /** A group that is still there is asked about again anyway. */
  regrouped(gang: Gang): void {
    this.#refused.delete(gang);
  }

  /** Ends each grace that has run out, or whose group has gone or now counts through its pods. */
  settle(): void {
    const now = this.#cache.clock.now();
    const before = this.#inGrace.size;
    for (const [gang, { group, until }] of this.#inGrace)
      if (until <= now || gang.group?.uid !== group.uid || gang.live + gang.count.assumed > 0) this.#endGrace(gang);
    if (this.#inGrace.size < before) this.reconsider();
  }

  reconsider(): void {
    for (const gang of this.#refused) this.#cache.gangs.progressed.add(gang);
    this.#refused.clear();
  }

  replanted(): void {
    this.expected.clear();
    for (const { group } of this.#inGrace.values()) this.#expect(group, 1n);
  }

  #endGrace(gang: Gang): void {
    const grace = this.#inGrace.get(gang);
    if (grace) this.#expect(grace.group, -1n);
    this.#inGrace.delete(gang);
  }

  #expect({ spec, namespace }: PodGroup, times: bigint): void {
    addDemand(this.expected, this.#usage.route(spec.queue, namespace).chain, spec.minResources, times);
  }
}
