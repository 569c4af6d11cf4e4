import type { Cache } from '../../cache/cache.js';
import { isMarkedUnevictable } from '../../cache/time-limits.js';
import { addDemand, type QuotaDemand } from '../../cache/quota/limits.js';
import { amountOf, type Queue } from '../../cache/quota/queue.js';
import { isQuota } from '../../cache/quota/queue-tree.js';
import { claimOn, type Shares, sharesOf } from '../../cache/quota/shares.js';
import { isCritical } from '../../model/budget.js';
import { isKaiReservation } from '../../model/dialects/kai.js';
import type { Pod, Resources } from '../../model/types.js';
import type { Unit } from '../../model/unit.js';
import { leafOf, type VictimIndex } from './victim-index.js';
import { chargedFor } from '../later-members.js';

/** Why a pod may be evicted. */
export type Ground = 'priority' | 'reclaim';

export function mayPreempt({ gangs, priorityClasses }: Cache, { members }: Unit): boolean {
  return members.every((pod) => {
    const className = gangs.of(pod)?.spec?.priorityClassName;
    return pod.mayPreempt && (!className || priorityClasses.items.get(className)?.mayPreempt !== false);
  });
}

/** A test that costs far less than a policy: no pod ranks below the unit, and its queue has used up its share. */
export function plainlyLacksGrounds(
  { quotas }: Cache,
  { needs, queue, priority }: Unit,
  victimIndex: VictimIndex,
): boolean {
  const { tree } = quotas.usage;
  const leaf = tree.get(queue);
  if (!leaf || needs.length > 1 || isCritical(priority) || tree.elasticQuotas.children.length > 0) return false;
  if (victimIndex.hasBelow(leaf, priority) || victimIndex.hasBelow(tree.root, priority)) return false;
  for (const { entitled, used } of leaf.path)
    for (const [name, amount] of entitled) if (amountOf(used, name) < amount) return false;
  return true;
}

/**
 * Whom one unit may evict. Priority counts within a queue, and shares between queues. What a queue may reclaim is
 * exactly what cannot be reclaimed from it, so no two queues can evict each other in turn.
 */
export class PreemptionPolicy {
  readonly #cache: Cache;
  readonly #unit: Unit;
  readonly #leaves: readonly Queue[];
  readonly #shares: Shares;
  readonly #claims = new Map<Queue, readonly string[]>();

  /** Make it before any victim is removed, with the pods that are leaving either all charged or all removed. */
  constructor(cache: Cache, unit: Unit) {
    const { quotas } = cache;
    this.#cache = cache;
    this.#unit = unit;
    if (!quotas.usage.counting) this.#leaves = [quotas.usage.tree.default];
    else this.#leaves = [...new Set(unit.members.map((pod) => leafOf(cache, pod)))];
    this.#shares = unit.profile.reclaim ? sharesOf(cache, unit, chargedFor(unit), true) : new Map();
  }

  /** The sets of grounds that are worth a search, in order. A queue takes back its own before it evicts its own. */
  grounds(victimIndex: VictimIndex): Ground[][] {
    const hasClaim = this.#shares.size > 0 && [...this.#shares.values()].some((names) => names?.length);
    const reclaims =
      hasClaim && [...victimIndex.queues()].some((queue) => this.#exceedsAny(queue) && this.#isOver(queue));
    const outranks =
      this.#unit.profile.preemption &&
      this.outranked(victimIndex).some((one) => victimIndex.hasBelow(one, this.#unit.priority));
    if (!reclaims) return outranks ? [['priority']] : [];
    return outranks ? [['reclaim'], ['priority', 'reclaim']] : [['reclaim']];
  }

  /** Whether a change in what the queues use could give the unit something to reclaim. */
  get hasShare(): boolean {
    return this.#shares.size > 0;
  }

  /** The priority below which a queue's pods may be victims. */
  ceilingIn(leaf: Queue, grounds: readonly Ground[]): number {
    if (grounds.includes('reclaim') && this.#claimOn(leaf).length > 0) return Infinity;
    return grounds.includes('priority') && this.#ranksAgainst(leaf) ? this.#unit.priority : -Infinity;
  }

  groundFor(pod: Pod, priority: number, leaf: Queue, grounds: readonly Ground[]): Ground | undefined {
    const unit = this.#unit;
    if (isCritical(unit.priority) ? isKaiReservation(pod) : isMarkedUnevictable(this.#cache, pod, priority))
      return undefined;
    if (priority < unit.priority && grounds.includes('priority') && this.#ranksAgainst(leaf)) return 'priority';
    if (!grounds.includes('reclaim') || this.#claimOn(leaf).length === 0) return undefined;
    const isSystem = isCritical(Math.max(priority, pod.priority)) || pod.namespace === 'kube-system';
    const spared = isSystem || !this.#cache.profiles.has(pod.schedulerName);
    return spared ? undefined : 'reclaim';
  }

  /** For a reclaim it is that of the queue just below the common parent, so that a team cannot shield itself from others. */
  minRuntimeMs(leaf: Queue, ground: Ground): number {
    if (isCritical(this.#unit.priority)) return 0;
    return ((ground === 'reclaim' && leaf.branchFrom(this.#leaves[0]!).at(-1)) || leaf).minRuntimeMs[ground];
  }

  /** Whether pods that use this much may be reclaimed from a queue, once it has lost `lost`. If so, it adds to that. */
  mayReclaim(uses: ReadonlyMap<Queue, Resources>, lost?: QuotaDemand): boolean {
    for (const [leaf, amounts] of uses) if (!this.#isOver(leaf, amounts, lost)) return false;
    if (lost) for (const [leaf, amounts] of uses) addDemand(lost, leaf.path, amounts);
    return true;
  }

  /** A quick test that `#isOver` implies. */
  #exceedsAny({ used, entitled }: Queue): boolean {
    for (const names of this.#shares.values())
      for (const name of names ?? []) if (amountOf(used, name) > amountOf(entitled, name)) return true;
    return false;
  }

  #isOver(leaf: Queue, requests: Resources = leaf.used, lost?: QuotaDemand): boolean {
    const amounts = leaf.counted(requests);
    const branch = leaf.branchFrom(this.#leaves[0]!);
    const exceeds = (queue: Queue, name: string): boolean =>
      amountOf(queue.used, name) - amountOf(lost?.get(queue), name) > amountOf(queue.entitled, name);
    const isSheltered = (queue: Queue): boolean => {
      const named = [...queue.entitled.keys()].filter((name) => amounts.has(name));
      return named.length > 0 && !named.some((name) => exceeds(queue, name));
    };
    return (
      this.#claimOn(leaf).some((name) => amounts.has(name) && branch.every((queue) => exceeds(queue, name))) &&
      !branch.some(isSheltered)
    );
  }

  /** The resources that the unit may take back from a queue. Each of the unit's own queues must have a claim. */
  #claimOn(victim: Queue): readonly string[] {
    let claim = this.#claims.get(victim);
    if (claim) return claim;
    const claims = this.#leaves.map((leaf) => {
      const theirs = victim.branchFrom(leaf);
      if (theirs.length === 0 || theirs.some(({ spec }) => !spec.reclaimable)) return [];
      if (isQuota(leaf.spec.id) && !isQuota(victim.spec.id)) return [];
      return claimOn(this.#shares, leaf, victim);
    });
    this.#claims.set(victim, (claim = claims.some(({ length }) => length === 0) ? [] : claims.flat()));
    return claim;
  }

  /** The queues in which the unit may evict by priority. */
  outranked(victimIndex: VictimIndex): readonly Queue[] {
    if (isCritical(this.#unit.priority)) return [...victimIndex.queues()];
    return [...this.#leaves, this.#cache.quotas.usage.tree.root].filter((queue) => this.#ranksAgainst(queue));
  }

  /** Pods that are in no queue, such as other schedulers', rank with those of the default one. */
  #ranksAgainst(queue: Queue): boolean {
    const { tree } = this.#cache.quotas.usage;
    return isCritical(this.#unit.priority) || this.#leaves.includes(queue === tree.root ? tree.default : queue);
  }
}
