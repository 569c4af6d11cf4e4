import type { Pdbs } from '../../cache/pdbs.js';
import type { Cache } from '../../cache/cache.js';
import type { Gang } from '../../cache/gang.js';
import { addPods, type Amounts, type Queue } from '../../cache/quota/queue.js';
import type { NodeInfo } from '../../cache/nodes.js';
import type { Budget } from '../../model/budget.js';
import { essentialAmong } from '../../model/essential.js';
import { chooseMinimum } from '../../model/minimum.js';
import { NONE } from '../../model/raw.js';
import type { Pod } from '../../model/types.js';
import type { Unit } from '../../model/unit.js';
import { linkedWith } from '../../cache/links.js';
import type { Ground, PreemptionPolicy } from './policy.js';
import type { Sizes, Vector } from './sizes.js';
import { leafOf } from './victim-index.js';

/** A running pod that the unit may evict. */
export interface Victim {
  readonly pod: Pod;
  readonly nodeInfo: NodeInfo;
  readonly priority: number;
  readonly startedAt: number;
  readonly leaf: Queue;
  readonly ground: Ground;
  /** Undefined for a lone pod. */
  readonly gang: Gang | undefined;
  readonly fading: boolean;
  readonly budgets: readonly Budget[];
  readonly size: Vector;
}

/** Pods that are evicted together or not at all. `whole` is a gang, with every gang that is linked to it. */
export class VictimGroup {
  readonly kind: 'surplus' | 'lone' | 'whole';
  readonly victims: readonly Victim[];
  /** The victim that matters most. */
  readonly head: Victim;
  readonly prioritySum: number = 0;
  readonly reclaimed: boolean = false;
  readonly budgeted: boolean = false;
  #uses: Map<Queue, Amounts> | undefined;
  #byNode: Map<NodeInfo, Victim[]> | undefined;

  constructor(kind: VictimGroup['kind'], victims: readonly Victim[]) {
    this.kind = kind;
    this.victims = victims;
    this.head = victims[0]!;
    for (const victim of victims) {
      if (victim !== this.head && mattersMore(victim, this.head) < 0) this.head = victim;
      this.prioritySum += victim.priority;
      this.reclaimed ||= victim.ground === 'reclaim';
      this.budgeted ||= victim.budgets.length > 0;
    }
  }

  get byNode(): ReadonlyMap<NodeInfo, readonly Victim[]> {
    if (this.#byNode) return this.#byNode;
    const byNode = (this.#byNode = new Map<NodeInfo, Victim[]>());
    for (const victim of this.victims) byNode.set(victim.nodeInfo, [...(byNode.get(victim.nodeInfo) ?? []), victim]);
    return byNode;
  }

  /** What is reclaimed from each queue. */
  get uses(): ReadonlyMap<Queue, Amounts> {
    if (this.#uses) return this.#uses;
    const uses = (this.#uses = new Map<Queue, Amounts>());
    for (const { pod, leaf, ground } of this.victims) {
      if (ground !== 'reclaim') continue;
      if (!uses.has(leaf)) uses.set(leaf, new Map());
      addPods(uses.get(leaf)!, pod, 1n);
    }
    return uses;
  }
}

/** Between queues, the one with the higher priority is reclaimed from last. */
export const queueRank = ({ ground, leaf }: Victim): number => (ground === 'reclaim' ? leaf.spec.priority : -Infinity);

export const descending = (a: number, b: number): number => (a > b ? -1 : a < b ? 1 : 0);

function mattersMore(a: Victim, b: Victim): number {
  return (
    descending(queueRank(a), queueRank(b)) ||
    b.priority - a.priority ||
    descending(b.startedAt, a.startedAt) ||
    (a.pod.name === b.pod.name ? (a.pod.namespace < b.pod.namespace ? -1 : 1) : a.pod.name < b.pod.name ? -1 : 1)
  );
}

const disrupted = ({ kind, victims }: VictimGroup): number => (kind === 'surplus' ? 0 : victims.length);

export function dearestFirst(a: VictimGroup, b: VictimGroup): number {
  return (
    descending(queueRank(a.head), queueRank(b.head)) ||
    b.head.priority - a.head.priority ||
    disrupted(b) - disrupted(a) ||
    mattersMore(a.head, b.head)
  );
}

/** No minimum can rest on a pod whose node has gone, or that someone has set out to delete. */
const isFading = ({ disruption }: Pod, nodeInfo: NodeInfo | undefined): boolean =>
  disruption !== undefined || !nodeInfo?.node;

/** What has been evicted so far in a search. */
export interface Losses {
  readonly gone: ReadonlySet<Victim>;
  /** Fading members are not counted. */
  readonly lostBy: ReadonlyMap<Gang, number>;
}

interface Occupants {
  readonly lone: VictimGroup[];
  members: Map<Gang, Victim[]> | undefined;
}

/** The pods that one unit may evict on some grounds, found as they are asked for. */
export class Victims {
  /** Set once a pod has been passed over only because its commit is under way, or its group is being read. */
  transient = false;
  /** When the first pod that was passed over for its queue's minimum runtime will have had it. */
  ripensAt = Infinity;
  /** Set before a search that may take nothing but members that their gangs can spare. */
  surplusOnly = false;
  readonly policy: PreemptionPolicy;
  readonly grounds: readonly Ground[];
  readonly #cache: Cache;
  readonly #budgets: Pdbs;
  readonly #unit: Unit;
  readonly #sizes: Sizes;
  readonly #byNode = new Map<NodeInfo, Occupants>();
  readonly #members = new Map<string, Victim | undefined>();
  readonly #sound = new Map<Gang, readonly Pod[]>();
  readonly #essential = new Map<Gang, ReadonlySet<string>>();
  readonly #wholes = new Map<Gang, VictimGroup | undefined>();
  /** The gangs that the unit's links wait for. Without them it could not start. */
  readonly #followed: ReadonlySet<string>;

  constructor(cache: Cache, budgets: Pdbs, unit: Unit, sizes: Sizes, policy: PreemptionPolicy, grounds: Ground[]) {
    this.#cache = cache;
    this.#budgets = budgets;
    this.#unit = unit;
    this.#sizes = sizes;
    this.policy = policy;
    this.grounds = grounds;
    const unstarted = unit.names
      .flatMap((id) => cache.gangs.get(id) ?? [])
      .filter((gang) => gang.metMinimum === undefined);
    this.#followed = new Set(unstarted.flatMap(({ spec }) => spec?.links ?? []));
  }

  /** What could be evicted from a node, dearest first. Any of the surplus members may go without the others. */
  on(nodeInfo: NodeInfo, losses: Losses): VictimGroup[] {
    const { lone, members } = this.#byNode.get(nodeInfo) ?? this.#visit(nodeInfo);
    const groups = lone.filter(({ head }) => !this.surplusOnly && !losses.gone.has(head));
    for (const [gang, all] of members ?? NONE) {
      const here = all.filter((victim) => !losses.gone.has(victim));
      const spare = this.#spareAmong(gang, here, losses);
      for (const victim of spare) groups.push(new VictimGroup('surplus', [victim]));
      const whole = spare.length < here.length ? this.#whole(gang) : undefined;
      if (whole && !groups.includes(whole)) groups.push(whole);
    }
    if (members) groups.sort(dearestFirst);
    if (!this.grounds.includes('reclaim')) return groups;
    return groups.filter((group) => !group.reclaimed || this.policy.mayReclaim(group.uses));
  }

  /** A group as things stand now, if it may still go. A gang that has run out of surplus can only go whole. */
  renew(group: VictimGroup, losses: Losses): VictimGroup | undefined {
    const { kind, head, victims } = group;
    if (victims.every((victim) => losses.gone.has(victim))) return undefined;
    const spent = kind === 'surplus' && this.#spareAmong(head.gang!, victims, losses).length === 0;
    const renewed = spent ? this.#whole(head.gang!) : group;
    return renewed && (!renewed.reclaimed || this.policy.mayReclaim(renewed.uses)) ? renewed : undefined;
  }

  /** As many of these members, from the front, as the gang can lose and keep its minimum, its roles and its leaders. */
  #spareAmong(gang: Gang, candidates: readonly Victim[], { gone, lostBy }: Losses): Victim[] {
    const { spec } = gang;
    // Its PodGroup has gone, perhaps only to be made again, so there is no telling what it can spare.
    if (!spec || spec.evictsWhole) return [];
    // Its last live member would be surplus too, and with that it would no longer have started.
    if (gang.count.succeeded >= spec.minimum && this.#followed.has(gang.id)) return [];
    const sound = this.#soundIn(gang);
    let left = sound.length - (lostBy.get(gang) ?? 0) - spec.minimum;
    const essential = left > 0 ? this.#essentialIn(gang, spec.minimum) : undefined;
    const members = candidates.filter(({ pod, fading }) => fading || !essential?.has(pod.uid));
    const byCount = left < 0 ? [] : members.filter(({ fading }) => fading || left-- > 0);
    if (spec.roles.length === 0 || byCount.length === 0) return byCount;
    let staying = sound.filter(({ uid }) => !gone.has(this.#members.get(uid)!));
    return members.filter(({ pod }) => {
      const rest = staying.filter(({ uid }) => uid !== pod.uid);
      const spare = 'chosen' in chooseMinimum(spec, rest, []);
      if (spare) staying = rest;
      return spare;
    });
  }

  #essentialIn(gang: Gang, minimum: number): ReadonlySet<string> {
    if (!this.#essential.has(gang))
      this.#essential.set(gang, essentialAmong(gang.members('bound', 'running'), minimum));
    return this.#essential.get(gang)!;
  }

  /** The members that the minimum can rest on. */
  #soundIn(gang: Gang): readonly Pod[] {
    let sound = this.#sound.get(gang);
    if (sound) return sound;
    const live = gang
      .members('bound', 'running')
      .filter((pod) => !isFading(pod, this.#cache.ledger.podInfo(pod.uid)?.nodeInfo));
    this.#sound.set(gang, (sound = live.concat(gang.members('succeeded'))));
    return sound;
  }

  #visit(nodeInfo: NodeInfo): Occupants {
    const found: Occupants = { lone: [], members: undefined };
    for (const { pod } of nodeInfo.podInfos) {
      const victim = pod.membership ? this.#member(pod) : this.#consider(pod, nodeInfo);
      if (victim?.gang)
        (found.members ??= new Map()).set(victim.gang, [...(found.members.get(victim.gang) ?? []), victim]);
      else if (victim) found.lone.push(new VictimGroup('lone', [victim]));
    }
    found.lone.sort((a, b) => mattersMore(a.head, b.head));
    // Surplus is taken from the front: those that the gang ranks lowest, and of them those that free the most.
    for (const members of found.members?.values() ?? NONE) {
      members.sort(
        (a, b) =>
          a.pod.membership!.rank - b.pod.membership!.rank ||
          this.#sizes.worth(b.size) - this.#sizes.worth(a.size) ||
          mattersMore(b, a),
      );
    }
    this.#byNode.set(nodeInfo, found);
    return found;
  }

  /** Undefined if any member may not be evicted. */
  #whole(gang: Gang): VictimGroup | undefined {
    if (this.surplusOnly) return undefined;
    if (this.#wholes.has(gang)) return this.#wholes.get(gang);
    const linked = linkedWith(this.#cache.gangs, gang, () => true) ?? [];
    const victims = linked.flatMap((one) => one.members('assumed', 'bound', 'running')).map((pod) => this.#member(pod));
    const followed = linked.some(({ id }) => this.#followed.has(id));
    const allowed = !followed && victims.length > 0 && victims.every((victim) => victim !== undefined);
    const whole = allowed && this.#hasRunLongEnough(victims) ? new VictimGroup('whole', victims) : undefined;
    for (const one of [gang, ...linked]) this.#wholes.set(one, whole);
    return whole;
  }

  #member(pod: Pod): Victim | undefined {
    if (this.#members.has(pod.uid)) return this.#members.get(pod.uid);
    const podInfo = this.#cache.ledger.podInfo(pod.uid);
    const victim = podInfo && this.#consider(podInfo.pod, podInfo.nodeInfo);
    this.#members.set(pod.uid, victim);
    return victim;
  }

  #consider(pod: Pod, nodeInfo: NodeInfo): Victim | undefined {
    const cache = this.#cache;
    const priority = cache.priorityOf(pod);
    const leaf = cache.quotas.usage.counting ? leafOf(cache, pod) : cache.quotas.usage.tree.root;
    const ground = this.policy.groundFor(pod, priority, leaf, this.grounds);
    const gang = cache.gangs.of(pod);
    if (!ground || (gang && this.#unit.names.includes(gang.id))) return undefined;

    if (cache.pods.leaving.has(pod.uid)) return undefined;
    const state = !gang && pod.nodeName ? 'bound' : cache.pods.stateOf(pod);
    if (state === 'assumed' || gang?.committing || gang?.unfinished) return void (this.transient = true);
    if (state !== 'bound' && state !== 'running') return undefined;
    // A gang whose minimum cannot be read is left alone.
    const unread = gang && !gang.spec && pod.membership!.groupKind;
    if (unread && cache.gangs.groups[unread].availability === 'loading') this.transient = true;
    if (unread && cache.gangs.groups[unread].unknown) return undefined;
    const victim = {
      pod,
      nodeInfo,
      priority,
      startedAt: pod.startedAt ?? Infinity,
      leaf,
      ground,
      gang,
      fading: isFading(pod, nodeInfo),
      budgets: this.#budgets.covering(pod),
      size: this.#sizes.of(pod),
    };
    return gang || this.#hasRunLongEnough([victim]) ? victim : undefined;
  }

  /** A queue's minimum runtime shields a lone pod or a gang's minimum, from when its first member started. */
  #hasRunLongEnough(victims: readonly Victim[]): boolean {
    const minRuntimeMs = victims.reduce(
      (most, { leaf, ground }) => Math.max(most, this.policy.minRuntimeMs(leaf, ground)),
      0,
    );
    if (minRuntimeMs === 0) return true;
    const ripensAt =
      victims.reduce((first, { pod }) => Math.min(first, pod.startedAt ?? pod.createdAt), Infinity) + minRuntimeMs;
    if (ripensAt <= this.#cache.clock.now()) return true;
    this.ripensAt = Math.min(this.ripensAt, ripensAt);
    return false;
  }
}
