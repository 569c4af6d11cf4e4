import type { Cache } from '../../cache/cache.js';
import type { LedgerListener } from '../../cache/ledger.js';
import type { Queue } from '../../cache/quota/queue.js';
import type { QueueTree } from '../../cache/quota/queue-tree.js';
import type { PodInfo, NodeInfo } from '../../cache/nodes.js';
import { NONE } from '../../model/raw.js';
import type { Pod } from '../../model/types.js';
import { MultiMap } from '../../util/multimap.js';

/** The queue whose share a pod counts towards. The root stands for none. */
export const leafOf = ({ quotas: { usage } }: Cache, pod: Pod): Queue => usage.routeOf(pod).leaf ?? usage.tree.root;

/**
 * How much of a resource each priority would free on one node. It is flat, to be quick to walk: for each priority
 * from the lowest up, that priority, what it and all below it use, and the most that one of those pods uses.
 */
export type Ladder = readonly number[];
export const RUNG = 3;

interface Need {
  readonly resource: string;
  readonly amount: number;
}

export function usedBelow(ladder: Ladder, priority: number): number {
  let sum = 0;
  for (let rung = 0; rung < ladder.length && ladder[rung]! < priority; rung += RUNG) sum = ladder[rung + 1]!;
  return sum;
}

/**
 * A summary of each node's pods, by slot, from which the cost of evicting there is estimated without a look at
 * any pod. Nothing is summarised until some unit is stuck, and after that only the nodes that have changed.
 */
export class VictimIndex implements LedgerListener {
  /** The fewest pods that an eviction disrupts: 0 for a surplus member, 1 for a lone pod, or a gang's minimum. */
  readonly lightest: number[] = [];
  readonly #cache: Cache;
  /** For each resource that some stuck unit has lacked. */
  readonly #ladders = new Map<string, Ladder[]>();
  /** Where each queue has pods, by the lowest priority that it has there. */
  readonly #tiers = new Map<Queue, MultiMap<number, NodeInfo>>();
  readonly #filed = new Map<NodeInfo, Map<Queue, number>>();
  readonly #stale = new Set<NodeInfo>();
  /** The queues that the summaries were made under. Undefined if they are all out of date. */
  #basis: QueueTree | undefined;

  constructor(cache: Cache) {
    this.#cache = cache;
    cache.ledger.listeners.push(this);
    cache.events.on('group', (gang) => {
      for (const { uid } of this.#basis ? gang.members() : []) {
        const podInfo = cache.ledger.podInfo(uid);
        if (podInfo) this.charged(podInfo);
      }
    });
    cache.events.on('priorityClass', () => (this.#basis = undefined));
    cache.events.on('node', (after) => {
      if (after && this.#basis) this.#stale.add(cache.nodes.named(after.name)!);
      if (this.#stale.size > 2 * cache.engine.count) this.#basis = undefined;
    });
  }

  charged({ nodeInfo }: PodInfo): void {
    if (this.#basis) this.#stale.add(nodeInfo);
  }

  /** Call it before reading, and before a search removes any pod. */
  refresh(): void {
    const { quotas, nodes } = this.#cache;
    if (this.#basis !== quotas.usage.tree) {
      this.#basis = quotas.usage.tree;
      for (const known of [this.#tiers, this.#filed, this.#stale]) known.clear();
      for (const nodeInfo of nodes.ordered) this.#stale.add(nodeInfo);
    }
    if (this.#stale.size === 0) return;
    for (const nodeInfo of this.#stale) this.#summarise(nodeInfo);
    this.#stale.clear();
  }

  ladders(resource: string): readonly Ladder[] {
    let column = this.#ladders.get(resource);
    if (column) return column;
    this.#ladders.set(resource, (column = []));
    for (const nodeInfo of this.#cache.nodes.all())
      write(column, nodeInfo.slot, this.#ladderOf(nodeInfo, resource), NONE);
    return column;
  }

  queues(): Iterable<Queue> {
    return this.#tiers.keys();
  }

  hasBelow(queue: Queue, priority: number): boolean {
    for (const tier of this.#tiers.get(queue)?.keys() ?? []) if (tier < priority) return true;
    return false;
  }

  /** The nodes on which a queue has a pod of less than this priority. */
  *nodesBelow(queue: Queue, priority: number): Generator<NodeInfo> {
    const tiers = this.#tiers.get(queue);
    for (const tier of tiers?.keys() ?? []) if (tier < priority) yield* tiers!.get(tier)!;
  }

  /** Whether the nodes would take `count` pods with these needs, were every pod below the priority gone. */
  mightSeat(
    nodes: readonly NodeInfo[],
    needs: readonly Need[],
    count: number,
    priority: number,
    usable?: Uint8Array,
  ): boolean {
    const terms = needs.map(({ resource, amount }) => ({
      amount,
      account: this.#cache.ledger.account(resource),
      ladders: this.ladders(resource),
    }));
    let missing = count;
    for (const { slot } of nodes) {
      let copies = !usable || usable[slot] ? missing : 0;
      for (const { amount, account, ladders } of terms) {
        const isTooSmall = account.total.approximately(slot) < amount;
        const room = isTooSmall ? 0 : account.unusedAt(slot) + usedBelow(ladders[slot]!, priority);
        copies = Math.max(0, Math.min(copies, Math.floor(room / amount)));
      }
      if ((missing -= copies) === 0) return true;
    }
    return false;
  }

  #summarise(nodeInfo: NodeInfo): void {
    const cache = this.#cache;
    this.#unfile(nodeInfo);
    // Its row may be another node's by now.
    if (cache.nodes.named(nodeInfo.name) !== nodeInfo) return;
    const lows = new Map<Queue, number>();
    let lightest = Infinity;
    for (const { pod } of nodeInfo.podInfos) {
      const [leaf, priority, gang] = [leafOf(cache, pod), cache.priorityOf(pod), cache.gangs.of(pod)];
      lows.set(leaf, Math.min(priority, lows.get(leaf) ?? Infinity));
      const minimum = gang?.spec?.minimum ?? 1;
      lightest = Math.min(lightest, gang && gang.size > minimum ? 0 : minimum);
    }
    write(this.lightest, nodeInfo.slot, lightest, 0);
    for (const [resource, column] of this.#ladders)
      write(column, nodeInfo.slot, this.#ladderOf(nodeInfo, resource), NONE);
    if (lows.size > 0) this.#filed.set(nodeInfo, lows);
    for (const [leaf, priority] of lows) {
      if (!this.#tiers.has(leaf)) this.#tiers.set(leaf, new MultiMap());
      this.#tiers.get(leaf)!.file(priority, nodeInfo, 1);
    }
  }

  #ladderOf({ podInfos }: NodeInfo, resource: string): Ladder {
    const users = podInfos
      .map(({ pod }) => ({
        priority: this.#cache.priorityOf(pod),
        amount: resource === 'pods' ? 1 : Number(pod.shape.requests.get(resource) ?? 0n),
      }))
      .filter(({ amount }) => amount > 0)
      .sort((a, b) => a.priority - b.priority);
    const ladder: number[] = [];
    let [sum, largest] = [0, 0];
    users.forEach(({ priority, amount }, at) => {
      [sum, largest] = [sum + amount, Math.max(largest, amount)];
      if (users[at + 1]?.priority !== priority) ladder.push(priority, sum, largest);
    });
    return ladder;
  }

  #unfile(nodeInfo: NodeInfo): void {
    for (const [leaf, priority] of this.#filed.get(nodeInfo) ?? []) {
      const tiers = this.#tiers.get(leaf)!;
      tiers.file(priority, nodeInfo, -1);
      if (tiers.size === 0) this.#tiers.delete(leaf);
    }
    this.#filed.delete(nodeInfo);
  }
}

/** Leaves no hole, which would turn the array into a dictionary. */
function write<T>(column: T[], slot: number, value: T, filler: T): void {
  while (column.length < slot) column.push(filler);
  column[slot] = value;
}
