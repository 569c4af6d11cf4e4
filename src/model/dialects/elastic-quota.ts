// The ElasticQuota of scheduler-plugins, which is the queue of its whole namespace.
import type { ApiObject } from '../kinds.js';
import { NO_RESOURCES, parseResources } from '../quantity.js';
import type { QueueSpec } from '../queue-spec.js';
import { type Complain, fields, text } from '../raw.js';

export function parseElasticQuota(object: ApiObject, complain: Complain): Omit<QueueSpec, 'problem'> {
  const namespace = text(object.metadata.namespace) ?? 'default';
  const { min, max } = fields(object.spec);
  return {
    id: `elasticQuota/${namespace}`,
    name: `${namespace}/${object.metadata.name}`,
    parent: undefined,
    weight: 1,
    priority: 0,
    guarantee: NO_RESOURCES,
    // Others may borrow an idle `min`, so it is a share to reclaim and not room to keep empty.
    deserved: parseResources(min, 'spec.min', complain),
    // A `max` that omits cpu or memory allows none of it, but leaves other omitted resources unlimited.
    cap:
      max == null ? NO_RESOURCES : new Map([['cpu', 0n], ['memory', 0n], ...parseResources(max, 'spec.max', complain)]),
    open: true,
    reclaimable: true,
  };
}
