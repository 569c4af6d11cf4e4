import { isDeepStrictEqual } from 'node:util';
import type { GangId, QueueId } from '../../model/gang.js';
import { resourceName } from '../../model/kinds.js';
import { parseQueue, type QueueKind, type QueueSpec } from '../../model/queue.js';
import type { Pod, Resources, Status } from '../../model/types.js';
import { Store } from '../store.js';
import type { Cache } from '../cache.js';
import type { Gang } from '../gang.js';
import { Admissions } from './admissions.js';
import { addDemand, type QuotaDemand, describeExcess, type Excess, excessOf } from './limits.js';
import { Pressure } from './pressure.js';
import { addPods, addTo, amountOf, type Amounts, type Queue } from './queue.js';
import { DEFAULT_QUEUE, isQuota, nameIn, QueueTree, waitForQueue } from './queue-tree.js';
import { type Kept, type Route, Usage } from './usage.js';

export interface QueueSummary {
  readonly id: QueueId;
  readonly name: string;
  readonly parent: QueueId | undefined;
  /** Kept room included. */
  readonly used: Resources;
  readonly deserved: Resources;
  readonly cap: Resources;
  /** The largest fraction of any of the cluster's resources that it uses. */
  readonly share: number;
}

/** The queues: what each uses, which goes next, and what may not start. */
export class Quotas {
  readonly usage: Usage;
  readonly #cache: Cache;
  readonly stores: Readonly<Record<QueueKind, Store<QueueSpec>>>;
  readonly #admissions: Admissions;
  readonly #pressure = new Pressure();
  readonly #totals: Amounts = new Map();
  #edited = false;
  #resized = false;

  constructor(cache: Cache) {
    this.#cache = cache;
    this.usage = new Usage(cache);
    this.#admissions = new Admissions(cache, this.usage);
    const store = (kind: QueueKind): Store<QueueSpec> =>
      new Store(kind, {
        parse: (object) => parseQueue(kind, object),
        changed: (after, before) => (this.#edited ||= !isDeepStrictEqual(after, before)),
        availabilityChanged: () => (this.#edited = true),
      });
    this.stores = {
      volcanoQueue: store('volcanoQueue'),
      kaiQueue: store('kaiQueue'),
      elasticQuota: store('elasticQuota'),
    };
    cache.ledger.listeners.push(this.usage);
    cache.events.on('group', (gang) => {
      this.usage.regrouped(gang);
      this.#admissions.regrouped(gang);
    });
    cache.events.on('node', (after, before) => {
      if (before) addTo(this.#totals, before.allocatable, -1n);
      if (after) addTo(this.#totals, after.allocatable);
      this.#resized = true;
    });
  }

  /** Finishes a batch of changes, and wakes what they could help. */
  settle(): void {
    const edited = this.#edited;
    if (edited) this.#replant();
    if (edited) this.#cache.signals.raise('queue edits');
    const { tree } = this.usage;
    if (this.#resized) for (const queue of [tree.elasticQuotas, ...tree.all()]) queue.rank = undefined;
    this.#edited = this.#resized = false;
    this.#admissions.settle();
    if (!this.#pressure.hasEased(tree.root, this.#totals) && !edited) return;
    this.#pressure.clear();
    this.#admissions.reconsider();
    this.#cache.signals.raise('queues');
  }

  stop(): void {
    this.#admissions.stop();
  }

  /** The queue that orders a pod. */
  queueOf(pod: Pod): QueueId {
    if (!this.usage.counting) return DEFAULT_QUEUE;
    return this.usage.routeOf(pod).leaf?.spec.id ?? this.usage.namedBy(pod)!;
  }

  /** Which of these queues, each with a unit ready, goes next. Negative if `a` does; 0 leaves it to priority and age. */
  compare(a: QueueId, b: QueueId): number {
    const [pathA, pathB] = [this.usage.tree.get(a)?.path, this.usage.tree.get(b)?.path];
    // What is in no queue is either system-critical or quickly refused.
    if (!pathA || !pathB) return Number(!pathB) - Number(!pathA);
    let depth = -2;
    while (pathA.at(depth) && pathA.at(depth) === pathB.at(depth)) depth--;
    const [first, second] = [pathA.at(depth), pathB.at(depth)];
    if (!first || !second) return 0;
    const [rankA, rankB] = [this.#rankOf(first), this.#rankOf(second)];
    return (
      Number(rankB.belowDeserved) - Number(rankA.belowDeserved) ||
      second.spec.priority - first.spec.priority ||
      rankA.share / first.spec.weight - rankB.share / second.spec.weight
    );
  }

  /** Why these pods, not yet charged, may not start together. They are woken by the topic `queues`. */
  refusal(pods: readonly Pod[]): Status | undefined {
    return this.problem(pods) ?? this.#refuse(this.excess(pods)[0]);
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
  excess(pods: readonly Pod[]): Excess[] {
    if (!this.usage.counting) return [];
    // A guarantee holds up no system-critical pod.
    if (pods.every((pod) => this.usage.routeOf(pod).leaf === this.usage.tree.root)) return [];
    const demand = this.demandOf(pods);
    const excess = excessOf(demand, this.#totals, (queue, name) => queue.load(name));
    return excess.length > 0 && this.usage.earmarks.size > 0
      ? excessOf(demand, this.#totals, this.loadSeenBy(pods))
      : excess;
  }

  /** Whether these pods would be within every limit once the pods that can end have ended. */
  mayEverPass(pods: readonly Pod[]): boolean {
    if (this.excess(pods).length === 0) return true;
    const [load, ending] = [this.loadSeenBy(pods), this.usage.ending()];
    const lasting = (queue: Queue, name: string): bigint => load(queue, name) - amountOf(ending.get(queue), name);
    return excessOf(this.demandOf(pods), this.#totals, lasting).length === 0;
  }

  /** Whether a queue is below what it deserves, or is guaranteed. */
  isBelowDeserved(id: QueueId): boolean {
    const queue = this.usage.tree.get(id);
    return queue !== undefined && this.#rankOf(queue).belowDeserved;
  }

  demandOf(pods: readonly Pod[]): QuotaDemand {
    const demand: QuotaDemand = new Map();
    for (const { named, namespace, room } of this.#partsOf(pods))
      addDemand(demand, this.usage.route(named, namespace).chain, room);
    return demand;
  }

  /** A queue's load, less the kept room that these pods may use. */
  loadSeenBy(pods: readonly Pod[]): (queue: Queue, resource: string) => bigint {
    const usable: QuotaDemand = new Map();
    for (const earmark of this.usage.earmarks.values()) {
      if (!earmark.yieldsTo(pods)) continue;
      for (const { named, namespace, room } of earmark.parts)
        addDemand(usable, this.usage.route(named, namespace).chain, room);
    }
    return (queue, resource) => queue.load(resource) - amountOf(usable.get(queue), resource);
  }

  /** Charges room that is kept for a gang's future members to a queue. It yields to them, and to higher priority. */
  keep(id: GangId, queue: QueueId, room: Resources | undefined): void {
    const cache = this.#cache;
    const member = cache.gangs.get(id)?.anyMember;
    const priority = member ? cache.priorityOf(member) : 0;
    const named = member ? this.usage.namedBy(member) : queue;
    const yieldsTo = (pods: readonly Pod[]): boolean =>
      pods.some((pod) => pod.membership?.gang === id) || pods.every((pod) => cache.priorityOf(pod) > priority);
    const parts = room && [{ named, namespace: member?.namespace ?? '', room }];
    if (this.usage.earmark(id, parts && { parts, yieldsTo })) cache.signals.onRaised();
  }

  /** Keeps quota for pods that wait for their victims to leave. With no pods, gives it back. */
  promise(key: string, pods: readonly Pod[], yieldsTo: (pods: readonly Pod[]) => boolean = () => false): void {
    const earmark = pods.length > 0 ? { parts: this.#partsOf(pods), yieldsTo } : undefined;
    if (this.usage.earmark(`nominated ${key}`, earmark)) this.#cache.signals.onRaised();
  }

  /** Whether a Volcano group may be `Inqueue`. One that is refused is put back in `gangs.progressed` when that may change. */
  admit(gang: Gang): boolean {
    const group = gang.group!;
    if (this.#admissions.isAdmitted(gang, group)) return true;
    const route = this.usage.route(group.spec.queue, group.namespace);
    const demand: QuotaDemand = new Map();
    // What the cluster has free plays no part, because an autoscaler needs to see the pods.
    addDemand(demand, route.chain.slice(0, -1), group.spec.minResources);
    const expected = gang.size === 0 ? this.#admissions.expected : undefined;
    const load = (queue: Queue, name: string): bigint => queue.load(name) + amountOf(expected?.get(queue), name);
    const wait = this.#problemOf(group.spec.queue, route) ?? this.#refuse(excessOf(demand, this.#totals, load)[0]);
    if (gang.size === 0) gang.wait = wait;
    if (wait) this.#admissions.refuse(gang);
    else this.#admissions.accept(gang, group);
    return !wait;
  }

  /** The queues that have an object, and the default one if it has none but is in use. */
  describe(): QueueSummary[] {
    const { tree } = this.usage;
    const queues = [...tree.all()].filter(({ spec, used }) => tree.specs.has(spec.id) || used.size > 0);
    return queues
      .sort((a, b) => (a.spec.id < b.spec.id ? -1 : 1))
      .map((queue) => {
        const { id, name, parent, cap } = queue.spec;
        const used = new Map(queue.used);
        addTo(used, queue.kept);
        return { id, name, parent, used, deserved: queue.entitled, cap, share: this.#rankOf(queue).share };
      });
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

  #partsOf(pods: readonly Pod[]): Kept[] {
    const parts = new Map<string, Kept & { room: Amounts }>();
    for (let start = 0, end = 1; start < pods.length; start = end++) {
      const pod = pods[start]!;
      const named = this.usage.namedBy(pod);
      const isAlike = (other: Pod): boolean =>
        other.shape === pod.shape && other.namespace === pod.namespace && this.usage.namedBy(other) === named;
      while (end < pods.length && isAlike(pods[end]!)) end++;
      const key = `${pod.namespace} ${named}`;
      if (!parts.has(key)) parts.set(key, { named, namespace: pod.namespace, room: new Map() });
      addPods(parts.get(key)!.room, pod, BigInt(end - start));
    }
    return [...parts.values()];
  }

  #rankOf(queue: Queue): NonNullable<Queue['rank']> {
    if (queue.rank) return queue.rank;
    let share = 0;
    for (const [name, total] of this.#totals)
      if (name !== 'pods') share = Math.max(share, Number(queue.load(name)) / Number(total));
    const entitled = [...queue.entitled].filter(([, amount]) => amount > 0n);
    const belowDeserved = entitled.length > 0 && entitled.every(([name, amount]) => queue.load(name) < amount);
    return (queue.rank = { share, belowDeserved });
  }

  #replant(): void {
    const { pods, gangs } = this.#cache;
    const before = this.usage.tree;
    const tree = new QueueTree(Object.values(this.stores).flatMap(({ items }) => [...items.values()]));
    this.usage.replant(tree);
    this.#admissions.replanted();
    const sameQueues =
      before.specs.size === tree.specs.size && [...tree.specs.keys()].every((id) => before.specs.has(id));
    if (sameQueues || pods.waitingCount === 0) return;
    for (const pod of pods.all()) {
      if (!pods.isWaiting(pod.uid)) continue;
      const named = this.usage.namedBy(pod);
      const idIn = (one: QueueTree): QueueId =>
        one.specs.size === 0 ? DEFAULT_QUEUE : (this.usage.route(named, pod.namespace, one).leaf?.spec.id ?? named!);
      if (idIn(before) === idIn(tree)) continue;
      pods.changed.add(pod.uid);
      const gang = gangs.of(pod);
      if (gang) gangs.touch(gang);
    }
  }
}
