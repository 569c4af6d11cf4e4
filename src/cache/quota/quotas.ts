import { isDeepStrictEqual } from 'node:util';
import { UNLIMITED_QUOTA } from '../../model/dialects/kai-queue.js';
import type { QueueId } from '../../model/gang.js';
import { resourceName } from '../../model/kinds.js';
import { isUsable } from '../../model/node.js';
import type { QueueSpec } from '../../model/queue-spec.js';
import { parseQueue, type QueueKind } from '../../model/queue.js';
import type { Pod, Resources, Status } from '../../model/types.js';
import type { Cache } from '../cache.js';
import { Store } from '../store.js';
import { Demands } from './demands.js';
import { addDemand, describeExcess, type Excess, excessOf, type QuotaDemand } from './limits.js';
import { compareQueues, type Rank, rankOf } from './order.js';
import { PastUse } from './past-use.js';
import { Pressure } from './pressure.js';
import { DEFAULT_QUEUE, isQuota, nameIn, QueueTree, waitForQueue } from './queue-tree.js';
import { addPods, addTo, amountOf, type Amounts, largerOf, type Queue } from './queue.js';
import { type QuotaPart, type Route, Usage } from './usage.js';

export interface QueueSummary {
  readonly id: QueueId;
  readonly name: string;
  readonly parent: QueueId | undefined;
  /** Kept room included. */
  readonly used: Resources;
  /** What it deserves or is guaranteed, or its fair share if that is more. */
  readonly deserved: Resources;
  readonly cap: Resources;
  /** The largest fraction of any of the cluster's resources that it uses. */
  readonly share: number;
}

const loadInView = ({ used, withheld }: Queue, name: string): bigint => amountOf(used, name) + amountOf(withheld, name);

/** The queues: what each uses, which goes next, and what may not start. */
export class Quotas {
  readonly usage: Usage;
  readonly demands: Demands;
  /** Undefined unless a profile sets `usageHalfLife`. Queues are shared by all profiles, so the longest counts. */
  readonly pastUse: PastUse | undefined;
  readonly #cache: Cache;
  readonly stores: Readonly<Record<QueueKind, Store<QueueSpec>>>;
  readonly #pressure = new Pressure();
  /** What the nodes that can take pods have. */
  readonly totals: Amounts = new Map();
  /** When a queue that had been read was last added, changed or deleted. */
  editedAt = -Infinity;
  #demandsByPods = new WeakMap<readonly Pod[], QuotaDemand>();
  #edited = false;
  #resized = false;

  constructor(cache: Cache) {
    this.#cache = cache;
    this.usage = new Usage(cache);
    this.demands = new Demands(cache);
    const halfLifeMs = Math.max(
      0,
      ...Array.from(cache.profiles.values(), ({ usageHalfLifeMs = 0 }) => usageHalfLifeMs),
    );
    this.pastUse = halfLifeMs > 0 ? new PastUse(halfLifeMs) : undefined;
    const store = (kind: QueueKind): Store<QueueSpec> =>
      new Store(kind, {
        parse: (object) => parseQueue(kind, object),
        changed: (after, before) => {
          cache.events.emit('queue');
          if (isDeepStrictEqual({ ...after, allocated: undefined }, { ...before, allocated: undefined })) return;
          this.#edited = true;
          if (this.stores[kind].availability === 'ready') this.editedAt = cache.clock.now();
        },
        availabilityChanged: () => (this.#edited = true),
      });
    this.stores = {
      volcanoQueue: store('volcanoQueue'),
      kaiQueue: store('kaiQueue'),
      elasticQuota: store('elasticQuota'),
      koordinatorQuota: store('koordinatorQuota'),
    };
    cache.ledger.listeners.push(this.usage);
    cache.events.on('group', (gang) => this.usage.regrouped(gang));
    cache.events.on('node', (after, before) => {
      if (before && isUsable(before)) addTo(this.totals, before.allocatable, -1n);
      if (after && isUsable(after)) addTo(this.totals, after.allocatable);
      const nodeInfo = cache.nodes.named((after ?? before)!.name);
      if (nodeInfo) this.usage.setUsable(nodeInfo, after !== undefined && isUsable(after));
      this.#resized = true;
    });
  }

  /** Finishes a batch of changes, and wakes what they could help. */
  settle(): void {
    const edited = this.#edited;
    if (edited) this.#replant();
    if (edited) this.#cache.events.emit('queueSpec');
    const { tree } = this.usage;
    if (this.#resized) for (const queue of [tree.elasticQuotas, ...tree.all()]) queue.rank = undefined;
    this.#edited = this.#resized = false;
    if (!this.#pressure.hasEased(tree.root, this.totals) && !edited) return;
    this.#pressure.clear();
    this.#cache.events.emit('quotaFreed');
  }

  /** Brings each queue's past use up to now. Call it between rounds, so that no transaction shows in it. */
  recallPastUse(): void {
    const { pastUse, usage } = this;
    if (!pastUse) return;
    const now = this.#cache.clock.now();
    const queues = [usage.tree.elasticQuotas, ...usage.tree.all()];
    pastUse.observe(new Map(queues.map((queue) => [queue.spec.id, this.#rankOf(queue).share])), now);
    for (const queue of queues) queue.pastShare = pastUse.averageOf(queue.spec.id, now);
  }

  /** The queue that orders a pod. */
  queueOf(pod: Pod): QueueId {
    if (!this.usage.counting) return DEFAULT_QUEUE;
    return this.usage.routeOf(pod).leaf?.spec.id ?? this.usage.namedBy(pod)!;
  }

  compare(a: QueueId, b: QueueId): number {
    return compareQueues(this.usage.tree.get(a), this.usage.tree.get(b), this.#rankOf);
  }

  /** For a queue that goes after another: whether it has its fair share already. With past use, going after says as much. */
  hasHadMore(id: QueueId, than: QueueId): boolean {
    const [queue, other] = [this.usage.tree.get(id), this.usage.tree.get(than)];
    const branch = queue && other && queue.branchFrom(other).at(-1);
    if (!branch || this.pastUse) return branch !== undefined;
    // Of a resource that is not short, the fair share is all that the queue asks for.
    for (const [name, share] of branch.fairShare)
      if (branch.load(name) >= share && amountOf(branch.waiting, name) > 0n) return true;
    return false;
  }

  /**
   * Whether a queue's minimum may go before another's surplus. Not once it has its fair share, or a deep backlog would
   * starve the other's elastic jobs, and not if the other could reclaim the room.
   */
  mayGoFirst(id: QueueId, than: QueueId): boolean {
    const [queue, other] = [this.usage.tree.get(id), this.usage.tree.get(than)];
    const [ours, theirs] = queue && other ? [queue.branchFrom(other).at(-1), other.branchFrom(queue).at(-1)] : [];
    if (!ours || !theirs || theirs.spec.priority > ours.spec.priority) return false;
    return !this.#rankOf(theirs).belowDeserved && !this.hasHadMore(id, than);
  }

  /** Why these pods, not yet charged, may not start together. `quotaFreed` is emitted when that may have changed. */
  refusal(pods: readonly Pod[], capsOnly = false): Status | undefined {
    // What the cluster has plays no part in admission, because an autoscaler needs to see the pods.
    return this.problem(pods) ?? this.#refuse(this.excess(pods).find(({ queue }) => queue.parent ?? !capsOnly));
  }

  /** Whether a queue that counts these pods has a cap. */
  isCapped(pods: readonly Pod[]): boolean {
    return this.usage.counting && [...this.demandOf(pods).keys()].some(({ spec }) => spec.cap.size > 0);
  }

  /** Whether one cap, or one set of guarantees, limits both lists of pods. */
  shareALimit(pods: readonly Pod[], others: readonly Pod[]): boolean {
    if (!this.usage.counting) return false;
    const theirs = this.demandOf(others);
    return [...this.demandOf(pods).keys()].some(
      (queue) => theirs.has(queue) && queue.spec.cap.size + queue.guarded.size > 0,
    );
  }

  /** Why the queue of one of these pods lets nothing start, whatever is in use. */
  problem(pods: readonly Pod[]): Status | undefined {
    for (const pod of pods) {
      const named = this.usage.namedBy(pod);
      const wait = named || this.usage.counting ? this.#problemOf(named, this.usage.routeOf(pod)) : undefined;
      if (wait) return wait;
    }
    return undefined;
  }

  /** Every limit that these pods, not yet charged, would pass, and by how much. */
  excess(pods: readonly Pod[], load = loadInView): Excess[] {
    const { tree, counting } = this.usage;
    // A guarantee holds up no system-critical pod.
    if (!counting || !tree.hasLimits || pods.every((pod) => this.usage.routeOf(pod).leaf === tree.root)) return [];
    const demand = this.demandOf(pods);
    // The cluster's size leaves out the nodes that cannot take pods, and so must its use.
    const inCluster: typeof load = (queue, name) =>
      load(queue, name) - (queue.parent ? 0n : amountOf(queue.stranded, name));
    const excess = excessOf(demand, this.totals, inCluster);
    if (excess.length > 0 || tree.root.guarded.size === 0 || tree.root.withheld.size === 0) return excess;
    // Reservations can make the cluster look simply full, which would hide a guarantee.
    return excessOf(demand, this.totals, (queue, name) => inCluster(queue, name) - amountOf(queue.withheld, name));
  }

  /** Whether these pods would be within every limit once the pods that can end have ended. */
  mayEverPass(pods: readonly Pod[], capsOnly: boolean): boolean {
    if (this.excess(pods).length === 0) return true;
    const ending = this.usage.ending();
    const lasting = this.excess(pods, (queue, name) => loadInView(queue, name) - amountOf(ending.get(queue), name));
    return !lasting.some(({ queue }) => queue.parent ?? !capsOnly);
  }

  /** Do not change the result, which is kept for as long as the list of pods and the queues are. */
  demandOf(pods: readonly Pod[]): QuotaDemand {
    const known = this.#demandsByPods.get(pods);
    if (known) return known;
    const demand: QuotaDemand = new Map();
    this.#demandsByPods.set(pods, demand);
    for (const { named, namespace, room } of this.partsOf(pods))
      addDemand(demand, this.usage.route(named, namespace).chain, room);
    return demand;
  }

  /** Every queue, but the default one only if it has an object or is in use. */
  describe(): QueueSummary[] {
    const { tree } = this.usage;
    const queues = [...tree.all()].filter(
      ({ spec, used }) => spec.id !== DEFAULT_QUEUE || tree.specs.has(spec.id) || used.size > 0,
    );
    return queues
      .sort((a, b) => (a.spec.id < b.spec.id ? -1 : 1))
      .map((queue) => {
        const { id, name, parent, cap } = queue.spec;
        const used = new Map(queue.used);
        addTo(used, queue.kept);
        return { id, name, parent, used, deserved: this.#shareOf(queue), cap, share: this.#rankOf(queue).share };
      });
  }

  #shareOf({ spec, stated, entitled, fairShare }: Queue): Resources {
    const share = spec.deserved.size > 0 ? entitled : largerOf(stated, fairShare);
    // KAI's unlimited quota is stored as a huge one.
    return new Map(
      [...share].map(([name, amount]) => [name, amount < UNLIMITED_QUOTA ? amount : amountOf(this.totals, name)]),
    );
  }

  #refuse(excess: Excess | undefined): Status | undefined {
    if (!excess) return undefined;
    this.#pressure.note(excess);
    return describeExcess(this.usage.tree, excess);
  }

  #problemOf(named: QueueId | undefined, { leaf, chain }: Route): Status | undefined {
    if (named && !isQuota(named)) {
      const { kind, unknown, availability } = this.stores[named.slice(0, named.indexOf('/')) as QueueKind];
      if (unknown) return { reason: 'SchedulerError', message: `queue ${nameIn(named)} is not known: ${unknown}` };
      const where = availability === 'absent' ? '; the cluster does not serve' : ' in';
      if (!leaf) return waitForQueue(`queue ${nameIn(named)} does not exist${where} ${resourceName(kind)}`);
    }
    return leaf?.problem ?? chain[0]!.problem;
  }

  partsOf(pods: readonly Pod[]): QuotaPart[] {
    const parts = new Map<string, QuotaPart & { room: Amounts }>();
    for (let start = 0, end = 1; start < pods.length; start = end++) {
      const pod = pods[start]!;
      const named = this.usage.bookedUnder(pod);
      const isAlike = (other: Pod): boolean =>
        other.shape === pod.shape && other.namespace === pod.namespace && this.usage.bookedUnder(other) === named;
      while (end < pods.length && isAlike(pods[end]!)) end++;
      const key = `${pod.namespace} ${named}`;
      if (!parts.has(key)) parts.set(key, { named, namespace: pod.namespace, room: new Map() });
      addPods(parts.get(key)!.room, pod, BigInt(end - start));
    }
    return [...parts.values()];
  }

  readonly #rankOf = (queue: Queue): Rank =>
    (queue.rank ??= rankOf(queue, this.totals, (name) => Number(queue.load(name))));

  #replant(): void {
    const { pods, gangs } = this.#cache;
    const before = this.usage.tree;
    const tree = new QueueTree(Object.values(this.stores).flatMap(({ items }) => [...items.values()]));
    this.usage.replant(tree);
    this.#demandsByPods = new WeakMap();
    const sameQueues =
      before.specs.size === tree.specs.size && [...tree.specs.keys()].every((id) => before.specs.has(id));
    const sameReach = [...tree.all()].every(({ spec, nodeAffinity }) =>
      isDeepStrictEqual(
        [nodeAffinity, spec.namespaces],
        [before.get(spec.id)?.nodeAffinity, before.get(spec.id)?.spec.namespaces],
      ),
    );
    if (sameQueues && sameReach) return;
    for (const gang of gangs.all()) if (!gang.admitted) gangs.touch(gang);
    if (pods.waitingCount === 0) return;
    for (const pod of pods.all()) {
      if (!pods.isWaiting(pod.uid)) continue;
      const named = this.usage.namedBy(pod);
      const idIn = (one: QueueTree): QueueId =>
        one.specs.size === 0 ? DEFAULT_QUEUE : (this.usage.route(named, pod.namespace, one).leaf?.spec.id ?? named!);
      if (sameReach && idIn(before) === idIn(tree)) continue;
      pods.changed.add(pod.uid);
      const gang = gangs.of(pod);
      if (gang) gangs.touch(gang);
    }
  }
}
