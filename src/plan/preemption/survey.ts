import type { Cluster } from '../../cluster/cluster.js';
import type { LedgerListener } from '../../cluster/ledger.js';
import type { Queue } from '../../cluster/queues/queue.js';
import type { Tree } from '../../cluster/queues/tree.js';
import type { Resident, Site } from '../../cluster/sites.js';
import type { Pod } from '../../model/types.js';

/** The queue whose share a pod counts towards. The root stands for none. */
export const homeOf = ({ shares: { usage } }: Cluster, pod: Pod): Queue => usage.routeOf(pod).home ?? usage.tree.root;

/**
 * A summary of each node's residents, by slot, from which the cost of evicting there is estimated without a look at
 * any pod. Nothing is summarised until some unit is stuck, and after that only the nodes that have changed.
 */
export class Survey implements LedgerListener {
  /** UIDs of the charged pods that are on their way out. */
  readonly leaving = new Set<string>();
  /** The lowest priority. */
  readonly lowest: number[] = [];
  /** The fewest pods that an eviction disrupts: 0 for a surplus member, 1 for a lone pod, or a gang's minimum. */
  readonly lightest: number[] = [];
  readonly #cluster: Cluster;
  /** The most that one resident asks for, of each resource that some stuck unit has wanted. */
  readonly #largest = new Map<string, number[]>();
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

  largest(resource: string): readonly number[] {
    let column = this.#largest.get(resource);
    if (column) return column;
    this.#largest.set(resource, (column = []));
    for (const site of this.#cluster.sites.ordered) write(column, site.slot, largestOn(site, resource));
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
    let [lowest, lightest] = [Infinity, Infinity];
    for (const { pod } of site.residents) {
      const [home, priority, gang] = [homeOf(cluster, pod), cluster.priorityOf(pod), cluster.gangs.of(pod)];
      lows.set(home, Math.min(priority, lows.get(home) ?? Infinity));
      lowest = Math.min(lowest, priority);
      const minimum = gang?.spec?.minimum ?? 1;
      lightest = Math.min(lightest, gang && gang.size > minimum ? 0 : minimum);
    }
    write(this.lowest, site.slot, lowest);
    write(this.lightest, site.slot, lightest);
    for (const [resource, column] of this.#largest) write(column, site.slot, largestOn(site, resource));
    if (lows.size > 0) this.#filed.set(site, lows);
    for (const [home, priority] of lows) {
      const tiers = this.#tiers.get(home) ?? new Map<number, Set<Site>>();
      this.#tiers.set(home, tiers.set(priority, (tiers.get(priority) ?? new Set<Site>()).add(site)));
    }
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

function largestOn({ residents }: Site, resource: string): number {
  if (resource === 'pods') return Math.min(1, residents.length);
  let largest = 0n;
  for (const { pod } of residents) {
    const amount = pod.shape.requests.get(resource);
    if (amount !== undefined && amount > largest) largest = amount;
  }
  return Number(largest);
}

/** Leaves no hole, which would turn the array into a dictionary. */
function write(column: number[], slot: number, value: number): void {
  while (column.length < slot) column.push(0);
  column[slot] = value;
}
