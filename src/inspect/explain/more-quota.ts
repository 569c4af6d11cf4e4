// Limits that are higher than they are, to find out whether that would help.
import type { Cache } from '../../cache/cache.js';
import type { Excess } from '../../cache/quota/limits.js';
import { amountOf } from '../../cache/quota/queue.js';
import { describeQueue, isQuota } from '../../cache/quota/queue-tree.js';
import { formatQuantity } from '../../model/quantity.js';
import type { QueueSpec } from '../../model/queue.js';
import type { Unit } from '../../model/unit.js';
import { beyond } from '../../plan/spare-room.js';
import type { QuotaRaise } from './explanation.js';

const FIELDS = ['cap', 'deserved'] as const;

export interface Lack {
  readonly spec: QueueSpec;
  readonly field: (typeof FIELDS)[number];
  readonly resource: string;
  readonly short: bigint;
}

/** The first limit that the unit would pass and that someone could raise. The size of the cluster is not one. */
export function quotaLacking({ quotas }: Cache, { members, needs }: Unit): Lack | undefined {
  const { tree } = quotas.usage;
  const promised = needs.flatMap(({ spec, counted, chosen }) => {
    const requests = beyond(spec.minResources, [...counted, ...chosen]);
    return requests.size > 0 && chosen[0] ? { ...chosen[0], shape: { ...chosen[0].shape, requests } } : [];
  });
  const lackOf = ({ queue, resource, short }: Excess): Lack[] => {
    // ElasticQuotas borrow from the sum of their minimums, which grows with the unit's own.
    const borrows = queue === tree.elasticQuotas;
    const spec = tree.specs.get(borrows ? `elasticQuota/${members[0]!.namespace}` : queue.spec.id);
    return spec ? [{ spec, field: borrows ? 'deserved' : 'cap', resource, short }] : [];
  };
  return quotas.excess([...members, ...promised]).flatMap(lackOf)[0];
}

export class Raises {
  readonly #cache: Cache;
  readonly #originals = new Map<string, QueueSpec>();

  constructor(cache: Cache) {
    this.#cache = cache;
  }

  add({ spec, field, resource, short }: Lack): void {
    if (!this.#originals.has(spec.id)) this.#originals.set(spec.id, spec);
    this.#put({ ...spec, [field]: new Map(spec[field]).set(resource, amountOf(spec[field], resource) + short) });
  }

  /** Puts every limit back, and says how far each had been raised. */
  undo(): QuotaRaise[] {
    const raises = [...this.#originals.values()].flatMap((original) => {
      const raised = this.#cache.quotas.usage.tree.specs.get(original.id)!;
      this.#put(original);
      return FIELDS.flatMap((field) =>
        [...raised[field]].flatMap(([resource, to]): QuotaRaise[] => {
          const more = to - amountOf(original[field], resource);
          const limit = field === 'deserved' ? 'min' : isQuota(original.id) ? 'max' : 'cap';
          const amounts = { more: formatQuantity(resource, more), to: formatQuantity(resource, to) };
          return more > 0n ? [{ object: describeQueue(original), limit, resource, ...amounts }] : [];
        }),
      );
    });
    this.#originals.clear();
    return raises;
  }

  #put(spec: QueueSpec): void {
    const source = this.#cache.sources.find(({ kind }) => spec.id.startsWith(`${kind}/`));
    source!.put(spec.name, spec);
    this.#cache.settle();
  }
}
