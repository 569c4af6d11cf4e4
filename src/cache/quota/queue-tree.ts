import { isKoordinatorQuota, KOORDINATOR_DEFAULT_QUOTA } from '../../model/dialects/koordinator-quota.js';
import type { QueueId } from '../../model/gang.js';
import { type QueueSpec, unlimitedQueue } from '../../model/queue-spec.js';
import type { Status } from '../../model/types.js';
import { addTo, type Amounts, Queue } from './queue.js';

export const DEFAULT_QUEUE: QueueId = 'volcanoQueue/default';
/** Other schedulers' pods and system-critical ones, unless they name a queue. */
export const NO_QUEUE: QueueId = '';

/** Goes before the id of a queue, to stand for those of its pods that may not be evicted. */
export const NON_PREEMPTIBLE = 'nonPreemptible ';

export const waitForQueue = (message: string): Status => ({ reason: 'WaitingForQueue', message });
export const isQuota = (id: QueueId): boolean => id.startsWith('elasticQuota/');
/** Whether it is an ElasticQuota, of scheduler-plugins or of Koordinator. */
export const isElastic = (id: QueueId): boolean => isQuota(id) || isKoordinatorQuota(id);
export const describeQueue = ({ id, name }: QueueSpec): string => `${isElastic(id) ? 'ElasticQuota' : 'queue'} ${name}`;
export const nameIn = (id: QueueId): string => id.slice(id.indexOf('/') + 1);

/** The queues of every dialect as one tree. It is built afresh when a queue object changes. */
export class QueueTree {
  /** The whole cluster. Every charged pod counts here. */
  readonly root = new Queue(unlimitedQueue(NO_QUEUE, 'root'), undefined);
  /** The parent of every ElasticQuota. They borrow only from one another, so its cap is the sum of their minimums. */
  readonly elasticQuotas: Queue;
  readonly default: Queue;
  /** Whether any queue has a cap or a guarantee. */
  readonly hasLimits: boolean;
  readonly hasNodeGroups: boolean;
  readonly hasTimeLimits: boolean;
  /** The queues that have an object. */
  readonly specs: ReadonlyMap<QueueId, QueueSpec>;
  /** For a queue that caps its non-preemptible pods apart, the queue that counts only those. */
  readonly nonPreemptible = new Map<Queue, Queue>();
  /** Where the pods of a namespace go if they name no queue. */
  readonly byNamespace = new Map<string, Queue>();
  readonly #implied: ReadonlyMap<QueueId, QueueSpec>;
  readonly #queues = new Map<QueueId, Queue>();

  constructor(specs: readonly QueueSpec[]) {
    // A namespace should have one ElasticQuota. Of several, the first by name counts.
    this.specs = new Map(specs.toSorted((a, b) => (a.name < b.name ? 1 : -1)).map((spec) => [spec.id, spec]));
    const implied = [...this.specs.values()].flatMap(({ impliedAncestors = [] }) => impliedAncestors);
    this.#implied = new Map(implied.map((spec) => [spec.id, spec]));
    const minimums: Amounts = new Map();
    for (const { id, deserved } of this.specs.values()) if (isQuota(id)) addTo(minimums, deserved);
    this.elasticQuotas = new Queue({ ...unlimitedQueue('elasticQuota', 'ElasticQuotas'), cap: minimums }, this.root);
    if (!this.specs.has(DEFAULT_QUEUE))
      this.#queues.set(DEFAULT_QUEUE, new Queue(unlimitedQueue(DEFAULT_QUEUE, 'default'), this.root));
    for (const spec of this.specs.values()) this.#grow(spec);
    this.default = this.#queues.get(KOORDINATOR_DEFAULT_QUOTA) ?? this.#queues.get(DEFAULT_QUEUE)!;
    for (const queue of this.#queues.values()) {
      const { id, name, nonPreemptibleCap: cap, count, namespaces = [] } = queue.spec;
      for (const namespace of namespaces) this.byNamespace.set(namespace, queue);
      if (cap?.size)
        this.nonPreemptible.set(
          queue,
          new Queue({ ...unlimitedQueue(NON_PREEMPTIBLE + id, name), cap, count }, this.root),
        );
    }
    this.hasNodeGroups = specs.some(({ nodeAffinity }) => nodeAffinity);
    this.hasTimeLimits = specs.some(({ timeLimitMs }) => timeLimitMs);
    this.hasLimits =
      minimums.size + this.nonPreemptible.size > 0 || specs.some(({ cap, guarantee }) => cap.size + guarantee.size > 0);
  }

  get(id: QueueId): Queue | undefined {
    return this.#queues.get(id);
  }

  all(): Iterable<Queue> {
    return this.#queues.values();
  }

  /** Adds a queue, after those of its ancestors that are not in the tree yet. */
  #grow(leaf: QueueSpec): void {
    const line = new Set<QueueSpec>();
    let broken: Status | undefined;
    let parent = isQuota(leaf.id) ? this.elasticQuotas : this.root;
    for (let spec: QueueSpec | undefined = leaf; spec && !this.#queues.has(spec.id);) {
      line.add(spec);
      if (spec.parent === undefined) break;
      const above: QueueSpec | undefined = this.specs.get(spec.parent) ?? this.#implied.get(spec.parent);
      parent = this.#queues.get(spec.parent) ?? parent;
      if (above && line.has(above)) broken = cycleOf([...line].slice([...line].indexOf(above)));
      else if (!above && !this.#queues.has(spec.parent))
        broken = waitForQueue(`${describeQueue(spec)} has the parent ${nameIn(spec.parent)}, which does not exist`);
      spec = broken ? undefined : above;
    }
    for (const spec of [...line].reverse())
      this.#queues.set(spec.id, (parent = new Queue(spec, parent, broken ?? problemOf(spec))));
  }
}

function cycleOf(specs: readonly QueueSpec[]): Status {
  const names = specs.map(({ name }) => name).sort();
  return waitForQueue(`there is a cycle of parents among the queues ${names.slice(0, 10).join(', ')}`);
}

function problemOf(spec: QueueSpec): Status | undefined {
  if (spec.problem) return { reason: 'Invalid', message: `${describeQueue(spec)}: ${spec.problem}` };
  return spec.open ? undefined : waitForQueue(`${describeQueue(spec)} is closed`);
}
