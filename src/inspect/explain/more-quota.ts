// Limits that are higher than they are, to find out whether that would help.
import type { Cache } from '../../cache/cache.js';
import type { Excess } from '../../cache/quota/limits.js';
import { amountOf } from '../../cache/quota/queue.js';
import { describeQueue, isElastic } from '../../cache/quota/queue-tree.js';
import { formatQuantity } from '../../model/quantity.js';
import type { QueueKind } from '../../model/queue.js';
import type { QueueSpec } from '../../model/queue-spec.js';
import type { Unit } from '../../model/unit.js';
import { chargedFor } from '../../plan/later-members.js';
import type { Planner } from '../../plan/planner.js';
import type { Transaction } from '../../cache/transaction.js';
import type { QuotaRaise } from './explanation.js';

const FIELDS = ['cap', 'deserved'] as const;

export interface Lack {
  readonly spec: QueueSpec;
  readonly field: (typeof FIELDS)[number];
  readonly resource: string;
  readonly short: bigint;
}

/** The first limit that the unit would pass and that someone could raise. The size of the cluster is not one. */
export function quotaLacking({ quotas }: Cache, unit: Unit): Lack | undefined {
  const { tree } = quotas.usage;
  const lackOf = ({ queue, resource, short }: Excess): Lack[] => {
    // ElasticQuotas borrow from the sum of their minimums, which grows with the unit's own.
    const borrows = queue === tree.elasticQuotas;
    const spec = tree.specs.get(borrows ? `elasticQuota/${unit.members[0]!.namespace}` : queue.spec.id);
    return spec ? [{ spec, field: borrows ? 'deserved' : 'cap', resource, short }] : [];
  };
  return quotas.excess(chargedFor(unit)).flatMap(lackOf)[0];
}

export class Raises {
  readonly #cache: Cache;
  readonly #tx: Transaction;
  readonly #originals = new Map<string, QueueSpec>();

  constructor(planner: Planner) {
    this.#cache = planner.cache;
    this.#tx = planner.begin();
  }

  add({ spec, field, resource, short }: Lack): void {
    if (!this.#originals.has(spec.id)) this.#originals.set(spec.id, spec);
    const raised = { ...spec, [field]: new Map(spec[field]).set(resource, amountOf(spec[field], resource) + short) };
    this.#tx.put(this.#cache.quotas.stores[spec.id.split('/')[0] as QueueKind], spec.name, raised);
    this.#cache.settle();
  }

  /** Puts every limit back, and says how far each had been raised. */
  undo(): QuotaRaise[] {
    const raises = [...this.#originals.values()].flatMap((original) => {
      const raised = this.#cache.quotas.usage.tree.specs.get(original.id)!;
      return FIELDS.flatMap((field) =>
        [...raised[field]].flatMap(([resource, to]): QuotaRaise[] => {
          const more = to - amountOf(original[field], resource);
          const limit = field === 'deserved' ? 'min' : isElastic(original.id) ? 'max' : 'cap';
          const amounts = { more: formatQuantity(resource, more), to: formatQuantity(resource, to) };
          return more > 0n ? [{ object: describeQueue(original), limit, resource, ...amounts }] : [];
        }),
      );
    });
    this.#originals.clear();
    this.#tx.rollback();
    this.#cache.settle();
    return raises;
  }
}
