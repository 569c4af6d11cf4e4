// Koordinator's ElasticQuota. Unlike that of scheduler-plugins it has a parent, and its name is cluster-wide.
import type { QueueId } from '../gang.js';
import { compareText } from '../intern.js';
import type { ApiObject } from '../kinds.js';
import { inUnits, NO_RESOURCES, parseResources } from '../quantity.js';
import type { QueueSpec } from '../queue-spec.js';
import { type Complain, fields, list, text, texts } from '../raw.js';
import type { Resources } from '../types.js';
import { parseJson } from './dialect.js';

const PREFIX = 'quota.scheduling.koordinator.sh';
const ROOT = 'koordinator-root-quota';
const DEFAULT = 'koordinator-default-quota';
const SYSTEM = 'koordinator-system-quota';

export const koordinatorQuotaId = (name: string): QueueId => `koordinatorQuota/${name}`;
export const isKoordinatorQuota = (id: QueueId): boolean => id.startsWith('koordinatorQuota/');
export const KOORDINATOR_DEFAULT_QUOTA = koordinatorQuotaId(DEFAULT);

export function parseKoordinatorQuota(object: ApiObject, complain: Complain): Omit<QueueSpec, 'problem'> {
  const { name } = object.metadata;
  const namespace = text(object.metadata.namespace) ?? 'default';
  const labels = fields(object.metadata.labels);
  const spec = fields(object.spec);
  const min = parseResources(spec.min, 'spec.min', complain);
  const max = parseResources(spec.max, 'spec.max', complain);
  const parent = text(labels[`${PREFIX}/parent`]) ?? ROOT;
  const json = (key: string, onError: Complain): unknown => {
    const written = text(fields(object.metadata.annotations)[`${PREFIX}/${key}`]);
    return written && parseJson(`${PREFIX}/${key}`, written, onError);
  };
  // Koordinator's own two quotas lie outside the division of the cluster, and their `max` is all but infinite.
  const builtIn = name === DEFAULT || name === SYSTEM;
  return {
    id: koordinatorQuotaId(name),
    name: `${namespace}/${name}`,
    parent: parent === ROOT ? undefined : koordinatorQuotaId(parent),
    weight: builtIn ? 1 : (weightIn(parseResources(json('shared-weight', () => {}))) ?? weightIn(max) ?? 1),
    priority: 0,
    guarantee: text(labels[`${PREFIX}/allow-lent-resource`]) === 'false' ? min : NO_RESOURCES,
    deserved: min,
    cap: max,
    open: true,
    reclaimable: !builtIn,
    namespaces: [...(name === namespace ? [namespace] : []), ...texts(list(json('namespaces', complain)))],
  };
}

/** Koordinator has a weight for each resource. The one that counts here is an accelerator's, or else the cpu's. */
function weightIn(amounts: Resources): number | undefined {
  const rank = (name: string): number => (name.includes('gpu') ? 0 : name === 'cpu' ? 1 : 2);
  const [first] = [...amounts]
    .filter(([, amount]) => amount > 0n)
    .sort(([a], [b]) => rank(a) - rank(b) || compareText(a, b));
  return first && inUnits(...first);
}
