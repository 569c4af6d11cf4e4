import type { GangId, QueueId } from '../../model/gang.js';
import { isCritical } from '../../model/budget.js';
import { isKoordinatorQuota } from '../../model/dialects/koordinator-quota.js';
import { isPreemptibleInKai } from '../../model/dialects/kai.js';
import type { Pod, Resources } from '../../model/types.js';
import type { Cache } from '../cache.js';
import type { Gang } from '../gang.js';
import type { LedgerListener } from '../ledger.js';
import type { NodeInfo, PodInfo } from '../nodes.js';
import { isCharged } from '../reservations.js';
import { addDemand, type QuotaDemand } from './limits.js';
import { addPods, addTo, type Amounts, type Queue } from './queue.js';
import { nameIn, NO_QUEUE, NON_PREEMPTIBLE, QueueTree } from './queue-tree.js';

/** Where pods are charged. A namespace's ElasticQuota counts them even when they name a queue. */
export interface Route {
  /** The queue that orders them and speaks for them in a reclaim. Undefined if the one that they name is missing. */
  readonly leaf: Queue | undefined;
  /** Every queue that counts them, each once. */
  readonly chain: readonly Queue[];
}

/** Room that counts against queues, though no pod is charged for it. */
export interface QuotaPart {
  readonly named: QueueId | undefined;
  readonly namespace: string;
  readonly room: Resources;
}

/** The pods of one namespace that name one queue. Its sum outlives any tree, so a queue's edit recounts no pod. */
interface Lot {
  readonly used: Amounts;
  /** The part of it that pods which can end are using. */
  readonly ending: Amounts;
  readonly stranded: Amounts;
  route: Route;
}

/** What each queue uses, derived from the ledger. With no queue objects it counts nothing. */
export class Usage implements LedgerListener {
  tree = new QueueTree([]);
  readonly #cache: Cache;
  readonly #lots = new Map<QueueId | undefined, Map<string, Lot>>();
  /** What each group said when its members were booked. With `preemptible` undefined, each pod's priority decides. */
  readonly #groups = new Map<GangId, { readonly queue: QueueId; readonly preemptible: boolean | undefined }>();
  readonly #usable = new WeakSet<NodeInfo>();

  constructor(cache: Cache) {
    this.#cache = cache;
  }

  get counting(): boolean {
    return this.tree.specs.size > 0;
  }

  /** The queue that a pod or its group names. Undefined leaves it to the namespace's quota or the default. */
  namedBy(pod: Pod): QueueId | undefined {
    const named = (pod.membership && this.#groups.get(pod.membership.gang)?.queue) ?? pod.queue;
    return named ?? (isCritical(pod.priority) || !this.#cache.profiles.has(pod.schedulerName) ? NO_QUEUE : undefined);
  }

  /** As `namedBy`, but it sets apart the pods of a KAI queue that may not be evicted. */
  bookedUnder(pod: Pod): QueueId | undefined {
    const named = this.namedBy(pod);
    if (!named?.startsWith('kaiQueue/')) return named;
    const group = pod.membership && this.#groups.get(pod.membership.gang);
    const preemptible = pod.preemptible && (!group || (group.preemptible ?? isPreemptibleInKai(pod.priority)));
    return preemptible ? named : NON_PREEMPTIBLE + named;
  }

  routeOf(pod: Pod): Route {
    const named = this.bookedUnder(pod);
    return this.#lots.get(named)?.get(pod.namespace)?.route ?? this.route(named, pod.namespace);
  }

  route(named: QueueId | undefined, namespace: string, tree = this.tree): Route {
    if (named?.startsWith(NON_PREEMPTIBLE)) {
      const { leaf, chain } = this.route(named.slice(NON_PREEMPTIBLE.length), namespace, tree);
      return { leaf, chain: [...chain, ...chain.flatMap((queue) => tree.nonPreemptible.get(queue) ?? [])] };
    }
    const quota = tree.get(`elasticQuota/${namespace}`);
    let leaf: Queue | undefined;
    if (named === NO_QUEUE) leaf = quota ?? tree.root;
    // Koordinator, too, takes a quota that does not exist for none.
    else if (
      named === undefined ||
      ((nameIn(named) === 'default' || isKoordinatorQuota(named)) && !tree.specs.has(named))
    )
      leaf = quota ?? tree.byNamespace.get(namespace) ?? tree.default;
    else leaf = tree.get(named);
    const { path } = leaf ?? tree.root;
    return { leaf, chain: quota && quota !== leaf ? [quota, tree.elasticQuotas, ...path] : path };
  }

  charged({ pod, nodeInfo }: PodInfo, sign: 1 | -1): void {
    if (!this.counting) return;
    const named = this.bookedUnder(pod);
    let lots = this.#lots.get(named);
    if (!lots) this.#lots.set(named, (lots = new Map<string, Lot>()));
    let lot = lots.get(pod.namespace);
    if (!lot) {
      lot = { used: new Map(), ending: new Map(), stranded: new Map(), route: this.route(named, pod.namespace) };
      lots.set(pod.namespace, lot);
    }
    const count = sign > 0 ? 1n : -1n;
    addPods(lot.used, pod, count);
    if (pod.canEnd) addPods(lot.ending, pod, count);
    const isStranded = !this.#usable.has(nodeInfo);
    if (isStranded) addPods(lot.stranded, pod, count);
    for (const queue of lot.route.chain) {
      addPods(queue.used, pod, count, queue);
      if (isStranded) addPods(queue.stranded, pod, count, queue);
      queue.rank = undefined;
    }
    if (lot.used.size === 0 && lots.delete(pod.namespace) && lots.size === 0) this.#lots.delete(named);
  }

  setUsable(nodeInfo: NodeInfo, usable: boolean): void {
    if (this.#usable.has(nodeInfo) === usable) return;
    for (const podInfo of nodeInfo.podInfos) this.charged(podInfo, -1);
    this.#usable[usable ? 'add' : 'delete'](nodeInfo);
    for (const podInfo of nodeInfo.podInfos) this.charged(podInfo, 1);
  }

  /** What each queue will get back once its pods that can end have ended. */
  ending(): QuotaDemand {
    const sums: QuotaDemand = new Map();
    for (const lots of this.#lots.values())
      for (const { route, ending } of lots.values()) addDemand(sums, route.chain, ending);
    return sums;
  }

  /** Moves a gang's charged members when its group comes, goes, names another queue or changes its preemptibility. */
  regrouped(gang: Gang): void {
    const { queue, priorityClassName, preemptible: stated } = gang.group?.spec ?? {};
    const priority = priorityClassName ? this.#cache.priorityClasses.items.get(priorityClassName)?.value : undefined;
    const preemptible = stated ?? (priority === undefined ? undefined : isPreemptibleInKai(priority));
    const before = this.#groups.get(gang.id);
    if (queue === before?.queue && (!queue || preemptible === before?.preemptible)) return;
    const members = this.counting ? gang.members() : [];
    const podInfos = members.flatMap(({ uid }) => this.#cache.ledger.podInfo(uid) ?? []);
    for (const podInfo of podInfos) this.charged(podInfo, -1);
    if (queue === undefined) this.#groups.delete(gang.id);
    else this.#groups.set(gang.id, { queue, preemptible });
    for (const podInfo of podInfos) this.charged(podInfo, 1);
  }

  replant(tree: QueueTree): void {
    const counted = this.counting;
    this.#cache.reservations.withhold([]);
    this.tree = tree;
    if (!this.counting) this.#lots.clear();
    for (const [named, lots] of this.#lots) {
      for (const [namespace, lot] of lots) {
        lot.route = this.route(named, namespace);
        for (const queue of lot.route.chain)
          for (const sum of ['used', 'stranded'] as const) addTo(queue[sum], queue.counted(lot[sum]));
      }
    }
    if (!counted && this.counting) for (const podInfo of this.#cache.ledger.podInfos()) this.charged(podInfo, 1);
    for (const reservation of this.#cache.reservations.all())
      if (isCharged(reservation)) this.book(reservation.quota, 'kept', 1);
    for (const { quota } of this.#cache.quotas.demands.all()) this.book(quota, 'demanded', 1);
  }

  book(parts: readonly QuotaPart[], sum: 'kept' | 'withheld' | 'demanded' | 'waiting', sign: 1 | -1): void {
    for (const { named, namespace, room } of parts) {
      for (const queue of this.route(named, namespace).chain) {
        addTo(queue[sum], queue.counted(room), BigInt(sign));
        if (sum === 'kept') queue.rank = undefined;
      }
    }
  }
}
