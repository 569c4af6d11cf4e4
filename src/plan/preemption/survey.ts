import type { Cluster } from '../../cluster/cluster.js';
import type { LedgerListener } from '../../cluster/ledger.js';
import type { Queue } from '../../cluster/queues/queue.js';
import type { Tree } from '../../cluster/queues/tree.js';
import type { Resident, Site } from '../../cluster/sites.js';
import { NONE } from '../../model/raw.js';
import type { Pod } from '../../model/types.js';

/** The queue whose share a pod counts towards. The root stands for none. */
export const homeOf = ({ shares: { usage } }: Cluster, pod: Pod): Queue => usage.routeOf(pod).home ?? usage.tree.root;

/**
 * How much of a resource each priority would free on one node. It is flat, to be quick to walk: for each priority
 * from the lowest up, that priority, what it and all below it use, and the most that one of those pods uses.
 */
export type Ladder = readonly number[];
export const RUNG = 3;

/**
 * A summary of each node's residents, by slot, from which the cost of evicting there is estimated without a look at
 * any pod. Nothing is summarised until some unit is stuck, and after that only the nodes that have changed.
 */
export class Survey implements LedgerListener {
  /** UIDs of the charged pods that are on their way out. */
  readonly leaving = new Set<string>();
  /** The fewest pods that an eviction disrupts: 0 for a surplus member, 1 for a lone pod, or a gang's minimum. */
  readonly lightest: number[] = [];
  readonly #cluster: Cluster;
  /** For each resource that some stuck unit has lacked. */
  readonly #ladders = new Map<string, Ladder[]>();
  /** Where each queue has pods, by the lowest priority that it has there. */
  readonly #tiers = new Map<Queue, Map<number, Set<Site>>>();
  readonly #filed = new Map<Site, Map<Queue, number>>();
  readonly #stale = new Set<Site>();
  /** What the summaries were made under. */
  #basis: { readonly tree: Tree; readonly classes: readonly unknown[] } | undefined;

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
    cluster.ledger.listeners.push(this);
    cluster.pods.onChange.push((after, before) => {
      if (after?.terminating && cluster.ledger.resident(after.uid)) this.leaving.add(after.uid);
      else if (before && this.leaving.size > 0 && !cluster.ledger.resident(before.uid)) this.leaving.delete(before.uid);
    });
    cluster.gangs.onRegrouped.push((gang) => {
      for (const { uid } of this.#basis ? gang.members() : []) {
        const resident = cluster.ledger.resident(uid);
        if (resident) this.charged(resident);
      }
    });
    cluster.onNodeChange.push((after) => {
      if (after && this.#basis) this.#stale.add(cluster.sites.named(after.name)!);
      if (this.#stale.size > 2 * cluster.engine.count) this.#basis = undefined;
    });
  }

  charged({ site }: Resident): void {
    if (this.#basis) this.#stale.add(site);
  }

  /** Call it before reading, and outside any trial. */
  refresh(): void {
    const { shares, priorityClasses, sites } = this.#cluster;
    const { tree } = shares.usage;
    const classes = [...priorityClasses.items.values()];
    const basis = this.#basis;
    const sameClasses =
      basis?.classes.length === classes.length && classes.every((one, at) => one === basis.classes[at]);
    if (basis?.tree !== tree || !sameClasses) {
      this.#basis = { tree, classes };
      for (const known of [this.#tiers, this.#filed, this.#stale]) known.clear();
      for (const site of sites.ordered) this.#stale.add(site);
    }
    for (const site of this.#stale) this.#summarise(site);
    this.#stale.clear();
  }

  ladders(resource: string): readonly Ladder[] {
    let column = this.#ladders.get(resource);
    if (column) return column;
    this.#ladders.set(resource, (column = []));
    for (const site of this.#cluster.sites.ordered) write(column, site.slot, this.#ladderOf(site, resource), NONE);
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
  sitesBelow(queue: Queue, priority: number): Site[] {
    return [...(this.#tiers.get(queue) ?? [])].flatMap(([tier, sites]) => (tier < priority ? [...sites] : []));
  }

  #summarise(site: Site): void {
    const cluster = this.#cluster;
    this.#unfile(site);
    // Its row may be another node's by now.
    if (cluster.sites.named(site.name) !== site) return;
    const lows = new Map<Queue, number>();
    let lightest = Infinity;
    for (const { pod } of site.residents) {
      const [home, priority, gang] = [homeOf(cluster, pod), cluster.priorityOf(pod), cluster.gangs.of(pod)];
      lows.set(home, Math.min(priority, lows.get(home) ?? Infinity));
      const minimum = gang?.spec?.minimum ?? 1;
      lightest = Math.min(lightest, gang && gang.size > minimum ? 0 : minimum);
    }
    write(this.lightest, site.slot, lightest, 0);
    for (const [resource, column] of this.#ladders) write(column, site.slot, this.#ladderOf(site, resource), NONE);
    if (lows.size > 0) this.#filed.set(site, lows);
    for (const [home, priority] of lows) {
      const tiers = this.#tiers.get(home) ?? new Map<number, Set<Site>>();
      this.#tiers.set(home, tiers.set(priority, (tiers.get(priority) ?? new Set<Site>()).add(site)));
    }
  }

  #ladderOf({ residents }: Site, resource: string): Ladder {
    const users = residents
      .map(({ pod }) => ({
        priority: this.#cluster.priorityOf(pod),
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

  #unfile(site: Site): void {
    for (const [home, priority] of this.#filed.get(site) ?? []) {
      const tiers = this.#tiers.get(home)!;
      const sites = tiers.get(priority)!;
      if (sites.delete(site) && sites.size === 0 && tiers.delete(priority) && tiers.size === 0)
        this.#tiers.delete(home);
    }
    this.#filed.delete(site);
  }
}

/** Leaves no hole, which would turn the array into a dictionary. */
function write<T>(column: T[], slot: number, value: T, filler: T): void {
  while (column.length < slot) column.push(filler);
  column[slot] = value;
}
