import type { GangId, PodGroup, QueueId } from '../model/gang.js';
import { beyond, parseGroup } from '../model/group.js';
import { compareText } from '../model/intern.js';
import { GROUP_KINDS } from '../model/kinds.js';
import { formatQuantity, isCardResource } from '../model/quantity.js';
import type { QueueSpec } from '../model/queue-spec.js';
import { parseQueue } from '../model/queue.js';
import type { Node, Pod, Resources } from '../model/types.js';
import type { EmbeddedCluster } from './cluster.js';

export const QUEUE_KINDS = ['volcanoQueue', 'kaiQueue', 'elasticQuota', 'koordinatorQuota'] as const;

/** Amounts are exact Kubernetes quantities. */
interface Use {
  readonly name: string;
  /** Requested by bound pods that have not finished. */
  readonly used: string;
  /** Requested by pods that wait, and by groups that are not admitted. */
  readonly waiting: string;
}

export interface ResourceUse extends Use {
  readonly allocatable: string;
  /** Rounded down. Null if no node has the resource. */
  readonly percent: number | null;
}

export interface QueueUse {
  readonly kind: (typeof QUEUE_KINDS)[number];
  readonly name: string;
  /** Includes the queues below it. */
  readonly resources: readonly (Use & { readonly cap: string | null; readonly share?: string | null })[];
}

const ONE_POD: Resources = new Map([['pods', 1n]]);

function add(sums: Map<string, bigint>, amounts: Resources): void {
  for (const [name, amount] of amounts) sums.set(name, (sums.get(name) ?? 0n) + amount);
}

const amountIn = (amounts: Resources | undefined, name: string): string | null =>
  amounts?.has(name) ? formatQuantity(name, amounts.get(name)!) : null;

class Totals {
  readonly used = new Map<string, bigint>();
  readonly waiting = new Map<string, bigint>();

  count(isBound: boolean, amounts: Resources): void {
    add(isBound ? this.used : this.waiting, amounts);
  }

  /** A row for each resource that is asked for or in `others`. */
  rows(others: Iterable<string>): Use[] {
    return [...new Set([...this.used.keys(), ...this.waiting.keys(), ...others])]
      .filter((name) => !isCardResource(name))
      .sort(compareText)
      .map((name) => ({
        name,
        used: formatQuantity(name, this.used.get(name) ?? 0n),
        waiting: formatQuantity(name, this.waiting.get(name) ?? 0n),
      }));
  }
}

/** Sums requests for the whole cluster and for each queue. */
export class Usage {
  /** Queues that pods belong to and the cluster lacks. */
  readonly missingQueues = new Set<QueueId>();
  private readonly whole = new Totals();
  private readonly queuesById = new Map<QueueId, { kind: QueueUse['kind']; spec: QueueSpec; totals: Totals }>();
  private readonly byNamespace = new Map<string, QueueId>();
  private readonly queueOfGang = new Map<GangId, QueueId | undefined>();

  constructor(cluster: EmbeddedCluster) {
    for (const kind of QUEUE_KINDS) {
      for (const spec of cluster.objects(kind).map((object) => parseQueue(kind, object))) {
        this.queuesById.set(spec.id, { kind, spec, totals: new Totals() });
        for (const namespace of spec.namespaces ?? []) this.byNamespace.set(namespace, spec.id);
      }
    }
    for (const kind of GROUP_KINDS) {
      for (const { gang, spec } of cluster.objects(kind).map((object) => parseGroup(kind, object))) {
        this.queueOfGang.set(gang, spec.queue);
      }
    }
  }

  count(pod: Pod): void {
    const { membership, shape } = pod;
    this.whole.count(Boolean(pod.nodeName), ONE_POD);
    const named = (membership && (this.queueOfGang.get(membership.gang) ?? membership.declared?.queue)) ?? pod.queue;
    this.#charge(named, pod.namespace, Boolean(pod.nodeName), shape.requests);
  }

  /** A group that has no pods yet waits for its `minResources`. */
  countUnadmitted({ namespace, spec }: PodGroup): void {
    const wanted = beyond(spec.minResources, []);
    wanted.delete('pods');
    this.#charge(spec.queue, namespace, false, wanted);
  }

  #charge(named: QueueId | undefined, namespace: string, isBound: boolean, amounts: Resources): void {
    this.whole.count(isBound, amounts);
    // Volcano's default queue stands in for naming none, and seldom has a cap.
    if (named && named !== 'volcanoQueue/default' && !this.queuesById.has(named)) this.missingQueues.add(named);
    if (this.queuesById.size === 0) return;
    // A set, because a chain of parents may loop.
    const ids = new Set([named ?? this.byNamespace.get(namespace), `elasticQuota/${namespace}`]);
    for (const id of ids) {
      const queue = id === undefined ? undefined : this.queuesById.get(id);
      queue?.totals.count(isBound, amounts);
      ids.add(queue?.spec.parent);
    }
  }

  resources(nodes: readonly Node[]): ResourceUse[] {
    const allocatable = new Map<string, bigint>();
    for (const node of nodes) add(allocatable, node.allocatable);
    const offered = [...allocatable.keys()].filter((name) => allocatable.get(name));
    return this.whole.rows(offered).map((use) => {
      const total = allocatable.get(use.name) ?? 0n;
      const percent = total ? Number(((this.whole.used.get(use.name) ?? 0n) * 100n) / total) : null;
      return { ...use, allocatable: formatQuantity(use.name, total), percent };
    });
  }

  /** `shares` are the scheduler's, by queue. */
  queues(shares: ReadonlyMap<QueueId, Resources>): QueueUse[] {
    return [...this.queuesById.values()]
      .sort((a, b) => compareText(a.spec.id, b.spec.id))
      .map(({ kind, spec: { id, name, cap }, totals }) => ({
        kind,
        name,
        resources: totals.rows(cap.keys()).map((use) => ({
          ...use,
          cap: amountIn(cap, use.name),
          share: amountIn(shares.get(id), use.name),
        })),
      }));
  }
}
